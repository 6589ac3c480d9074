"""An experiment's figures. Those of single operations show the first support set on the first fold, never a pick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill

import numpy as np
import torch

from alf_surg.core.timeline import UNLABELED
from alf_surg.corpora.corpus import Corpus
from alf_surg.evaluation.evaluator import Evaluator, Outcome
from alf_surg.evaluation.experiments import Run
from alf_surg.evaluation.learners import fit_adapter
from alf_surg.evaluation.scoring import ConditionScores
from alf_surg.evaluation.task import Encoder, Task
from alf_surg.report.adapter_figures import Space, draw_atoms, draw_embeddings
from alf_surg.report.figures import draw_bars, draw_confusion, draw_timelines

MOST_POINTS = 2000
MOST_VIDEOS = 4


@dataclass(frozen=True)
class Plots:
    """One experiment's results on one benchmark. Each public method draws a figure of them to `path`."""

    results: Sequence[ConditionScores]
    outcomes: Mapping[Run, Outcome]
    evaluator: Evaluator
    path: Path

    def backbones(self) -> None:
        panels: dict[str, dict[str, dict[str, tuple[float, float]]]] = {"Accuracy": {}, "F1": {}}
        for result in self.results:
            condition = result.condition
            group = fill(condition.learner.title, 16) + (f"\n{condition.shots}-shot" if condition.shots else "")
            for name, score in (("Accuracy", result.accuracy), ("F1", result.f1)):
                panels[name].setdefault(group, {})[condition.backbone_name or "none"] = score.mean, score.std
        draw_bars(panels, self.path)

    def timelines(self) -> None:
        shown, rows = self._most_shots(), {}
        runs = [run for run in self.outcomes if (run.condition, run.seed) == (self.results[0].condition, 0)]
        videos = [(run, video) for run in runs for video in run.corpus.splits["test"]]
        for run, video in videos[:MOST_VIDEOS]:
            rows[f"{video}: truth"] = run.corpus.timelines[video]
            for title, result in shown.items():
                rows[f"{video}: {title}"] = self.outcomes[Run(result.condition, run.fold, 0)].timeline(video)
        draw_timelines(rows, self.path, runs[0].corpus.procedure.names)

    def confusion(self) -> None:
        phases = self.results[0].condition.benchmark.folds[0].procedure.names
        draw_confusion({title: result.confusion for title, result in self._most_shots().items()}, phases, self.path)

    def embeddings(self) -> None:
        for task, fold in self._first_task():
            recordings, names, spaces = fold.recordings_of("test"), task.procedure.names, {}
            stride = 1 + sum(len(task.times(recording)) for recording in recordings) // MOST_POINTS
            times = {recording: task.times(recording)[::stride] for recording in recordings}
            truth = np.concatenate([fold.timelines[each.name].indices_at(times[each], names) for each in times])
            for title, steps in (("Before training", 0), ("After training", None)):
                model = fit_adapter(task, steps=steps)
                outputs = [output for each in times for output in model.outputs(task.embed(each), times[each])]
                chunks = torch.cat([output["chunks"] for output in outputs]).numpy()
                spaces[title] = Space(chunks[truth != UNLABELED], outputs[0]["prototypes"].numpy())
            draw_embeddings(spaces, truth[truth != UNLABELED], names, self.path)

    def atoms(self) -> None:
        for task, fold in self._first_task():
            recording, model = fold.recordings_of("test")[0], fit_adapter(task)
            if texts := model.scorer.texts:
                padded = torch.cat([output["matches"] for output in model.outputs(task.embed(recording))]).numpy()
                matches = np.hstack([padded[:, index, : len(own)] for index, own in enumerate(texts)])
                draw_atoms(task.times(recording), matches, task.procedure, fold.timelines[recording.name], self.path)

    def _most_shots(self) -> dict[str, ConditionScores]:
        """By title: the results with the most shots, and those that take none."""
        most = max(result.condition.shots for result in self.results)
        several = len({result.condition.backbone for result in self.results} - {""}) > 1
        shown = {result.condition: result for result in self.results if result.condition.shots in (0, most)}
        names = [f" ({one.backbone_name})" if several and one.backbone else "" for one in shown]
        return {one.learner.title + name: shown[one] for one, name in zip(shown, names, strict=True)}

    def _first_task(self) -> list[tuple[Task, Corpus]]:
        """ALF-Surg's, in place of the first run that has shots and a frozen backbone, if there is one."""
        conditions = (result.condition for result in self._most_shots().values() if result.condition.shots)
        runs = [Run(one._replace(name="paper"), 0, 0) for one in conditions if one.learner.encoder is Encoder.FROZEN]
        return [(self.evaluator.task(run), run.corpus) for run in runs[:1]]
