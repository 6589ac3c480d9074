"""A cell's runs, scored against the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath
from typing import Any

import numpy as np

from alf_surg.evaluation.bench import Bench
from alf_surg.evaluation.grid import Cell, Run, runs_of
from alf_surg.evaluation.outcomes import Outcome, file_name
from alf_surg.evaluation.task import Sight
from alf_surg.metrics.alignment import align
from alf_surg.metrics.frames import Floats, confusion
from alf_surg.metrics.scores import describe_rule, overall
from alf_surg.metrics.spread import Spread, spread

SAME_IN_EVERY_RUN = ("version", "method", "weights", "preprocessing", "fps", "encoder_steps")


@dataclass(frozen=True)
class Result:
    """Each support set scores its mean over the test videos of all folds. The spreads are over support sets."""

    cell: Cell
    backbone: str
    """Its name in tables and figures."""
    accuracy: Spread
    f1: Spread
    shortfall: str
    """How it falls short of the full protocol, if it does."""
    confusion: Floats = field(repr=False)
    record: dict[str, Any] = field(repr=False)
    """What it was measured with, and each run's scores."""


def result_of(cell: Cell, bench: Bench, outcomes: Mapping[Run, Outcome]) -> Result:
    study, method = bench.studies[cell.study], cell.method
    runs = list(runs_of(cell, study, bench.budget))
    counts = {run: _confusions(run, bench, outcomes[run]) for run in runs}
    by_seed = [
        [overall(matrix) for run in own for matrix in counts[run].values()]
        for _, own in groupby(runs, key=lambda run: run.seed)
    ]
    setup = bench.setup(runs[0])
    record = {
        **{key: setup[key] for key in SAME_IN_EVERY_RUN},
        "prompts": study.folds[0].procedure.to_dict(),
        "labels": method.labels,
        "future_frames": method.future,
        "rule": f"{describe_rule()}; frames at {study.fps:g} a second",
        "runs": [_run_record(run, bench, outcomes[run], counts[run]) for run in runs],
    }
    return Result(
        cell,
        backbone=PurePath(cell.backbone).name,
        accuracy=spread([np.nanmean([video.accuracy for video in videos]) for videos in by_seed]),
        f1=spread([np.nanmean([video.f1 for video in videos]) for videos in by_seed]),
        shortfall=_shortfall(runs, bench),
        confusion=np.sum([matrix for videos in counts.values() for matrix in videos.values()], axis=0),
        record=record,
    )


def _confusions(run: Run, bench: Bench, outcome: Outcome) -> dict[str, Floats]:
    fold, fps = bench.fold(run), bench.studies[run.cell.study].fps
    phases = fold.procedure.names
    pairs = {name: align(truth, outcome.timeline(name), phases, fps) for name, truth in fold.labels_of("test").items()}
    return {name: confusion(pair.truth, pair.prediction, len(phases)) for name, pair in pairs.items()}


def _run_record(run: Run, bench: Bench, outcome: Outcome, counts: Mapping[str, Floats]) -> dict[str, Any]:
    setup, fold = bench.setup(run), bench.fold(run)
    return {
        "file": file_name(setup),
        "split": {"name": fold.split, **fold.splits},
        "seed": run.seed,
        **{key: setup[key] for key in ("shots", "validation_shots") if run.cell.method.takes_shots},
        "cpu_seconds": outcome.cpu_seconds,
        "videos": {name: vars(overall(matrix)) for name, matrix in counts.items()},
    }


def _shortfall(runs: Sequence[Run], bench: Bench) -> str:
    cell, steps = runs[0].cell, bench.budget.encoder_steps
    folds, all_folds = len({run.fold for run in runs}), len(bench.studies[cell.study].folds)
    notes = [f"{folds} of {all_folds} folds"] if folds < all_folds else []
    if steps and cell.method.sight is Sight.TRAINED:
        notes.append(f"at most {steps} encoder steps")
    return ", ".join(notes)
