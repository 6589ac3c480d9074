"""An experiment's figures. Those of single operations show the first support set on the first fold, never a pick."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import numpy as np
import torch

from alf_surg.core.timeline import UNLABELLED
from alf_surg.evaluation.evaluator import Evaluator, Outcome
from alf_surg.evaluation.experiments import Run, runs_of
from alf_surg.evaluation.learners import fit_adapter
from alf_surg.evaluation.scoring import ConditionScores
from alf_surg.evaluation.task import Encoder
from alf_surg.report.adapter_figures import Space, draw_atoms, draw_embeddings
from alf_surg.report.figures import draw_bars, draw_confusion, draw_timelines

MOST_POINTS = 2000
MOST_VIDEOS = 4


class PlotInputs(NamedTuple):
    """One experiment's results on one benchmark, and where its figure goes."""

    results: Sequence[ConditionScores]
    outcomes: Mapping[Run, Outcome]
    evaluator: Evaluator
    path: Path

    def largest(self) -> list[ConditionScores]:
        """The results with the most shots, and those that take none."""
        most = max(result.condition.shots for result in self.results)
        return [result for result in self.results if result.condition.shots in (0, most)]

    def first_adapter(self) -> list[Run]:
        """The first run that has shots and a frozen backbone, if there is one, as a run of ALF-Surg."""
        conditions = (one.condition for one in self.largest() if one.condition.learner.encoder is Encoder.FROZEN)
        return [Run(condition._replace(name="paper"), 0, 0) for condition in conditions if condition.shots][:1]

    def label(self, result: ConditionScores) -> str:
        several = len({each.backbone for each in self.results} - {""}) > 1
        return result.condition.learner.title + (f" ({result.backbone})" if several and result.backbone else "")


def backbones(inputs: PlotInputs) -> None:
    panels: dict[str, dict[str, dict[str, tuple[float, float]]]] = {"Accuracy": {}, "F1": {}}
    for result in inputs.results:
        group = fill(result.condition.learner.title, 16) + (
            f"\n{result.condition.shots}-shot" if result.condition.shots else ""
        )
        for name, score in (("Accuracy", result.accuracy), ("F1", result.f1)):
            panels[name].setdefault(group, {})[result.backbone or "none"] = score.mean, score.std
    draw_bars(panels, inputs.path)


def timelines(inputs: PlotInputs) -> None:
    benchmark, results = inputs.evaluator.benchmarks[inputs.results[0].condition.benchmark], inputs.largest()
    runs = [run for run in runs_of(results[0].condition, benchmark, inputs.evaluator.budget) if run.seed == 0]
    rows = {}
    videos = [(run, video) for run in runs for video in inputs.evaluator.fold(run).splits["test"]]
    for run, video in videos[:MOST_VIDEOS]:
        rows[f"{video}: truth"] = inputs.evaluator.fold(run).timelines[video]
        for result in results:
            rows[f"{video}: {inputs.label(result)}"] = inputs.outcomes[
                run._replace(condition=result.condition)
            ].timeline(video)
    draw_timelines(rows, inputs.path, benchmark.folds[0].procedure.names)


def confusion(inputs: PlotInputs) -> None:
    phases = inputs.evaluator.benchmarks[inputs.results[0].condition.benchmark].folds[0].procedure.names
    draw_confusion({inputs.label(result): result.confusion for result in inputs.largest()}, phases, inputs.path)


def embeddings(inputs: PlotInputs) -> None:
    for run in inputs.first_adapter():
        task, fold = inputs.evaluator.task(run), inputs.evaluator.fold(run)
        recordings, spaces = fold.recordings_of("test"), {}
        stride = 1 + sum(len(task.times(recording)) for recording in recordings) // MOST_POINTS
        times = {recording: task.times(recording)[::stride] for recording in recordings}
        truth = np.concatenate(
            [fold.timelines[each.name].indices_at(times[each], task.procedure.names) for each in times]
        )
        for title, steps in (("Before training", 0), ("After training", None)):
            model = fit_adapter(task, steps=steps)
            outputs = [output for each in times for output in model.outputs(task.embed(each), times[each])]
            chunks = torch.cat([output["chunks"] for output in outputs]).numpy()
            spaces[title] = Space(chunks[truth != UNLABELLED], outputs[0]["prototypes"].numpy())
        draw_embeddings(spaces, truth[truth != UNLABELLED], task.procedure.names, inputs.path)


def atoms(inputs: PlotInputs) -> None:
    for run in inputs.first_adapter():
        task, fold = inputs.evaluator.task(run), inputs.evaluator.fold(run)
        recording, model = fold.recordings_of("test")[0], fit_adapter(task)
        if model.scorer.texts:
            outputs = model.outputs(task.embed(recording), task.times(recording))
            matches = torch.cat([output["matches"] for output in outputs])
            matches = torch.cat([matches[:, index, : len(own)] for index, own in enumerate(model.scorer.texts)], 1)
            draw_atoms(
                task.times(recording), matches.numpy(), task.procedure, fold.timelines[recording.name], inputs.path
            )


PLOTS: dict[str, Callable[[PlotInputs], None]] = {
    figure.__name__: figure for figure in (backbones, timelines, confusion, embeddings, atoms)
}
