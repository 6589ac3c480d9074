"""A condition's runs, scored against the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alf_surg.evaluation.evaluator import Outcome, file_name
from alf_surg.evaluation.experiments import Condition, Run
from alf_surg.metrics.alignment import align
from alf_surg.metrics.frames import Floats, confusion
from alf_surg.metrics.scores import describe_rule, overall
from alf_surg.metrics.spread import Spread, spread

SAME_IN_EVERY_RUN = ("version", "method", "weights", "preprocessing", "fps", "encoder_steps")


@dataclass(frozen=True)
class ConditionScores:
    """Each support set scores its mean over the test videos of all folds. The spreads are over support sets."""

    condition: Condition
    accuracy: Spread
    f1: Spread
    f1_by_set: list[float]
    shortfall: str
    """How it falls short of the full protocol, if it does."""
    confusion: Floats = field(repr=False)
    record: dict[str, Any] = field(repr=False)
    """What it was measured with, and each run's scores."""


def score_condition(condition: Condition, outcomes: Mapping[Run, Outcome]) -> ConditionScores:
    benchmark, learner = condition.benchmark, condition.learner
    counts = {run: _confusions(run, outcome) for run, outcome in outcomes.items() if run.condition == condition}
    scores = {run: {name: vars(overall(matrix)) for name, matrix in own.items()} for run, own in counts.items()}
    setup, seeds = outcomes[next(iter(counts))].setup, range(1 + max(run.seed for run in counts))
    by_set = [[video for run in scores if run.seed == seed for video in scores[run].values()] for seed in seeds]
    accuracy, f1 = ([float(np.nanmean([video[key] for video in own])) for own in by_set] for key in ("accuracy", "f1"))
    record = {
        **{key: setup[key] for key in SAME_IN_EVERY_RUN},
        "prompts": benchmark.folds[0].procedure.to_dict(),
        "labels": learner.labels,
        "future_frames": learner.future,
        "rule": f"{describe_rule()}; frames at {benchmark.fps:g} a second",
        "runs": [_run_record(run, outcomes[run]) | {"videos": videos} for run, videos in scores.items()],
    }
    folds, all_folds = len(counts) // len(seeds), len(benchmark.folds)
    notes = [f"{folds} of {all_folds} folds"] if folds < all_folds else []
    notes += [f"at most {steps} encoder steps"] if (steps := setup["encoder_steps"]) else []
    pooled = np.sum([matrix for videos in counts.values() for matrix in videos.values()], axis=0)
    return ConditionScores(condition, spread(accuracy), spread(f1), f1, ", ".join(notes), pooled, record)


def _confusions(run: Run, outcome: Outcome) -> dict[str, Floats]:
    phases, fps, truths = run.corpus.procedure.names, run.condition.benchmark.fps, run.corpus.labels_of("test")
    pairs = {name: align(truth, outcome.timeline(name), phases, fps) for name, truth in truths.items()}
    return {name: confusion(pair.truth, pair.prediction, len(phases)) for name, pair in pairs.items()}


def _run_record(run: Run, outcome: Outcome) -> dict[str, Any]:
    return {
        "file": file_name(outcome.setup),
        "split": {"name": run.corpus.split, **run.corpus.splits},
        "seed": run.seed,
        **{key: outcome.setup[key] for key in ("shots", "validation_shots") if run.condition.learner.takes_shots},
        "cpu_seconds": outcome.cpu_seconds,
    }
