"""An experiment's figures. Those of single operations show the first support set on the first fold, never a pick."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import numpy as np
import torch

from alf_surg.core.timeline import UNLABELLED
from alf_surg.evaluation.adapters import adapter, fit_adapter
from alf_surg.evaluation.bench import Bench
from alf_surg.evaluation.grid import Run, runs_of
from alf_surg.evaluation.outcomes import Outcome
from alf_surg.evaluation.results import Result
from alf_surg.paper.scorer import AtomicScorer
from alf_surg.report.adapter_figures import Space, draw_atoms, draw_embeddings
from alf_surg.report.figures import draw_bars, draw_confusion, draw_timelines

MOST_POINTS = 2000
MOST_VIDEOS = 4


class Sitting(NamedTuple):
    """One experiment's results on one study, and where its figure goes."""

    results: Sequence[Result]
    outcomes: Mapping[Run, Outcome]
    bench: Bench
    path: Path

    def largest(self) -> list[Result]:
        """The results with the most shots, and those that take none."""
        most = max(result.cell.shots for result in self.results)
        return [result for result in self.results if result.cell.shots in (0, most)]

    def first_adapter(self) -> list[Run]:
        """The first run of an ALF-Surg adapter, if the experiment has any."""
        return [Run(result.cell, 0, 0) for result in self.largest() if result.cell.method.fit is adapter][:1]

    def label(self, result: Result) -> str:
        several = len({each.backbone for each in self.results} - {""}) > 1
        return result.cell.method.title + (f" ({result.backbone})" if several and result.backbone else "")


def backbones(sitting: Sitting) -> None:
    panels: dict[str, dict[str, dict[str, tuple[float, float]]]] = {"Accuracy": {}, "F1": {}}
    for result in sitting.results:
        group = fill(result.cell.method.title, 16) + (f"\n{result.cell.shots}-shot" if result.cell.shots else "")
        for name, score in (("Accuracy", result.accuracy), ("F1", result.f1)):
            panels[name].setdefault(group, {})[result.backbone or "none"] = score.mean, score.std
    draw_bars(panels, sitting.path)


def timelines(sitting: Sitting) -> None:
    study, results = sitting.bench.studies[sitting.results[0].cell.study], sitting.largest()
    runs = [run for run in runs_of(results[0].cell, study, sitting.bench.budget) if run.seed == 0]
    rows = {}
    videos = [(run, video) for run in runs for video in sitting.bench.fold(run).splits["test"]]
    for run, video in videos[:MOST_VIDEOS]:
        rows[f"{video}: truth"] = sitting.bench.fold(run).timelines[video]
        for result in results:
            rows[f"{video}: {sitting.label(result)}"] = sitting.outcomes[run._replace(cell=result.cell)].timeline(video)
    draw_timelines(rows, sitting.path, study.folds[0].procedure.names)


def confusion(sitting: Sitting) -> None:
    phases = sitting.bench.studies[sitting.results[0].cell.study].folds[0].procedure.names
    draw_confusion({sitting.label(result): result.confusion for result in sitting.largest()}, phases, sitting.path)


def embeddings(sitting: Sitting) -> None:
    for run in sitting.first_adapter():
        task, fold = sitting.bench.task(run), sitting.bench.fold(run)
        recordings, spaces = fold.recordings_of("test"), {}
        stride = 1 + sum(len(task.times(recording)) for recording in recordings) // MOST_POINTS
        times = {recording: task.times(recording)[::stride] for recording in recordings}
        truth = np.concatenate(
            [fold.timelines[each.name].indices_at(times[each], task.procedure.names) for each in times]
        )
        for title, steps in (("Before adapting", 0), ("After adapting", None)):
            model = fit_adapter(task, steps=steps)
            outputs = [output for each in times for output in model.outputs(task.embed(each), times[each])]
            chunks = torch.cat([output["chunks"] for output in outputs]).numpy()
            spaces[title] = Space(chunks[truth != UNLABELLED], outputs[0]["prototypes"].numpy())
        draw_embeddings(spaces, truth[truth != UNLABELLED], task.procedure.names, sitting.path)


def atoms(sitting: Sitting) -> None:
    for run in sitting.first_adapter():
        task, fold = sitting.bench.task(run), sitting.bench.fold(run)
        recording, model = fold.recordings_of("test")[0], fit_adapter(task)
        if isinstance(model.scorer, AtomicScorer) and model.scorer.texts:
            outputs = model.outputs(task.embed(recording), task.times(recording))
            matches = torch.cat([output["matches"] for output in outputs])[:, model.scorer.atom_mask].numpy()
            draw_atoms(task.times(recording), matches, task.procedure, fold.timelines[recording.name], sitting.path)


FIGURES: dict[str, Callable[[Sitting], None]] = {
    figure.__name__: figure for figure in (backbones, timelines, confusion, embeddings, atoms)
}
