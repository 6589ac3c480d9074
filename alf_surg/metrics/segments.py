"""Scores that count segments: maximal runs of one phase. Edit score and F1@k are MS-TCN's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Levenshtein

from alf_surg.core.timeline import UNLABELED, runs
from alf_surg.metrics.frames import Floats


class Runs(NamedTuple):
    """Segments in time order, as arrays."""

    phases: NDArray[np.int64]
    starts: Floats
    ends: Floats


class Matches(NamedTuple):
    """How many segments were paired, out of how many. Counts add up over videos."""

    hits: int
    true: int
    predicted: int

    @property
    def f1(self) -> float:
        return 200 * self.hits / (self.true + self.predicted) if self.true + self.predicted else np.nan


def segments_of(phases: ArrayLike, lengths: ArrayLike | None = None) -> Runs:
    """The runs of frames laid end to end, each frame one unit long unless `lengths` says otherwise."""
    frames = np.asarray(phases, dtype=int)
    edges = np.append(0.0, np.cumsum(np.ones(len(frames)) if lengths is None else lengths))
    first, past = np.array([run for run in runs(frames) if frames[run[0]] != UNLABELED], dtype=int).reshape(-1, 2).T
    return Runs(frames[first], edges[first], edges[past])


def edit_score(truth: ArrayLike, prediction: ArrayLike) -> float:
    """How alike the two orders of phases are, whatever their durations."""
    true, predicted = np.asarray(truth), np.asarray(prediction)
    orders = (segments_of(frames[true != UNLABELED]).phases.tolist() for frames in (true, predicted))
    return 100 * Levenshtein.normalized_similarity(*orders)


def match_segments(true: Runs, predicted: Runs, overlap: float) -> Matches:
    """Pair each predicted segment with its best true one, if they overlap enough and that one is still free."""
    paired = set()
    for phase, start, end in zip(*predicted, strict=True):
        near = np.arange(np.searchsorted(true.ends, start, side="right"), np.searchsorted(true.starts, end))
        near = near[true.phases[near] == phase]
        shared = np.minimum(true.ends[near], end) - np.maximum(true.starts[near], start)
        jaccard = shared / (np.maximum(true.ends[near], end) - np.minimum(true.starts[near], start))
        if jaccard.max(initial=0) >= overlap:
            paired.add(near[jaccard.argmax()])
    return Matches(len(paired), len(true.phases), len(predicted.phases))


def boundary_errors(true: Runs, predicted: Runs) -> Floats:
    """For each true change of phase, how far off the nearest predicted start of the new phase is; NaN if none."""
    changes = 1 + np.flatnonzero(np.isclose(true.starts[1:], true.ends[:-1]) & (true.phases[1:] != true.phases[:-1]))
    phases, times = true.phases[changes], true.starts[changes]
    errors = np.full(len(changes), np.nan)
    for phase in np.intersect1d(phases, predicted.phases):
        starts, wanted = predicted.starts[predicted.phases == phase], times[phases == phase]
        after = np.searchsorted(starts, wanted)
        errors[phases == phase] = np.abs(starts.take([after - 1, after], mode="clip") - wanted).min(axis=0)
    return errors
