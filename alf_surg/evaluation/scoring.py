"""A condition's runs, scored against the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath
from typing import Any

import numpy as np

from alf_surg.evaluation.evaluator import Evaluator, Outcome
from alf_surg.evaluation.experiments import Condition, Run, runs_of
from alf_surg.evaluation.runner import file_name
from alf_surg.evaluation.task import Encoder
from alf_surg.metrics.alignment import align
from alf_surg.metrics.frames import Floats, confusion
from alf_surg.metrics.scores import describe_rule, overall
from alf_surg.metrics.spread import Spread, spread

SAME_IN_EVERY_RUN = ("version", "method", "weights", "preprocessing", "fps", "encoder_steps")


@dataclass(frozen=True)
class ConditionScores:
    """Each support set scores its mean over the test videos of all folds. The spreads are over support sets."""

    condition: Condition
    backbone: str
    """Its name in tables and figures."""
    accuracy: Spread
    f1: Spread
    f1_by_set: list[float]
    shortfall: str
    """How it falls short of the full protocol, if it does."""
    confusion: Floats = field(repr=False)
    record: dict[str, Any] = field(repr=False)
    """What it was measured with, and each run's scores."""


def score_condition(condition: Condition, evaluator: Evaluator, outcomes: Mapping[Run, Outcome]) -> ConditionScores:
    benchmark, learner = evaluator.benchmarks[condition.benchmark], condition.learner
    runs = list(runs_of(condition, benchmark, evaluator.budget))
    counts = {run: _confusions(run, evaluator, outcomes[run]) for run in runs}
    by_seed = [
        [overall(matrix) for run in own for matrix in counts[run].values()]
        for _, own in groupby(runs, key=lambda run: run.seed)
    ]
    setup, f1 = evaluator.setup(runs[0]), [np.nanmean([video.f1 for video in videos]) for videos in by_seed]
    record = {
        **{key: setup[key] for key in SAME_IN_EVERY_RUN},
        "prompts": benchmark.folds[0].procedure.to_dict(),
        "labels": learner.labels,
        "future_frames": learner.future,
        "rule": f"{describe_rule()}; frames at {benchmark.fps:g} a second",
        "runs": [_run_record(run, evaluator, outcomes[run], counts[run]) for run in runs],
    }
    return ConditionScores(
        condition,
        backbone=PurePath(condition.backbone).name,
        accuracy=spread([np.nanmean([video.accuracy for video in videos]) for videos in by_seed]),
        f1=spread(f1),
        f1_by_set=list(map(float, f1)),
        shortfall=_shortfall(runs, evaluator),
        confusion=np.sum([matrix for videos in counts.values() for matrix in videos.values()], axis=0),
        record=record,
    )


def _confusions(run: Run, evaluator: Evaluator, outcome: Outcome) -> dict[str, Floats]:
    fold, fps = evaluator.fold(run), evaluator.benchmarks[run.condition.benchmark].fps
    phases = fold.procedure.names
    pairs = {name: align(truth, outcome.timeline(name), phases, fps) for name, truth in fold.labels_of("test").items()}
    return {name: confusion(pair.truth, pair.prediction, len(phases)) for name, pair in pairs.items()}


def _run_record(run: Run, evaluator: Evaluator, outcome: Outcome, counts: Mapping[str, Floats]) -> dict[str, Any]:
    setup, fold = evaluator.setup(run), evaluator.fold(run)
    return {
        "file": file_name(setup),
        "split": {"name": fold.split, **fold.splits},
        "seed": run.seed,
        **{key: setup[key] for key in ("shots", "validation_shots") if run.condition.learner.takes_shots},
        "cpu_seconds": outcome.cpu_seconds,
        "videos": {name: vars(overall(matrix)) for name, matrix in counts.items()},
    }


def _shortfall(runs: Sequence[Run], evaluator: Evaluator) -> str:
    condition, steps = runs[0].condition, evaluator.budget.encoder_steps
    folds, all_folds = len({run.fold for run in runs}), len(evaluator.benchmarks[condition.benchmark].folds)
    notes = [f"{folds} of {all_folds} folds"] if folds < all_folds else []
    if steps and condition.learner.encoder is Encoder.TRAINED:
        notes.append(f"at most {steps} encoder steps")
    return ", ".join(notes)
