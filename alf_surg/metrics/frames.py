"""Scores that count frames, or seconds, one by one.

A frame whose truth is `UNLABELED` is not scored. A frame whose prediction is `UNLABELED` is wrong.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alf_surg.core.timeline import UNLABELED

Floats = NDArray[np.float64]


class Absent(StrEnum):
    """Which phases a video's macro average runs over, since not every phase occurs in every video."""

    SEEN = "seen"
    TRUE = "true"
    ALL = "all"

    @property
    def meaning(self) -> str:
        return {
            Absent.SEEN: "the phases in its truth or prediction",
            Absent.TRUE: "the phases in its truth",
            Absent.ALL: "all phases, an absent one scoring 0",
        }[self]


class PhaseScores(NamedTuple):
    """One value a phase; NaN for a phase that is neither true nor predicted anywhere."""

    precision: Floats
    recall: Floats
    f1: Floats
    jaccard: Floats


def confusion(
    truth: ArrayLike, prediction: ArrayLike, phases: int | None = None, weights: ArrayLike | None = None
) -> Floats:
    """Frames, or their weights, by true phase (rows) and predicted phase. One more column holds the unpredicted."""
    true, predicted = np.asarray(truth, dtype=int), np.asarray(prediction, dtype=int)
    if phases is None:
        phases = max(true.max(initial=0), predicted.max(initial=0)) + 1
    counts = np.zeros((phases + 1, phases + 1))
    np.add.at(counts, (true, predicted), 1.0 if weights is None else np.asarray(weights))
    return counts[:UNLABELED]


def share_right(counts: Floats) -> float:
    """The accuracy of a confusion matrix."""
    return float(100 * np.trace(counts) / counts.sum()) if counts.any() else np.nan


def phase_scores(counts: Floats) -> PhaseScores:
    """Each phase's scores from a confusion matrix. As in scikit-learn, 0/0 is 0 for a phase that was seen."""
    hits, true, predicted = np.diagonal(counts), counts.sum(axis=1), counts.sum(axis=0)[:UNLABELED]

    def percent(part: Floats, whole: Floats) -> Floats:
        return np.divide(100 * part, whole, out=np.where(true + predicted > 0, 0.0, np.nan), where=whole > 0)

    return PhaseScores(
        precision=percent(hits, predicted),
        recall=percent(hits, true),
        f1=percent(2 * hits, true + predicted),
        jaccard=percent(hits, true + predicted - hits),
    )


def counted(values: Floats, counts: Floats, absent: Absent) -> Floats:
    """Each phase's value as a rule counts it: NaN where the rule leaves the phase out."""
    if absent is Absent.TRUE:
        return np.where(counts.sum(axis=1) > 0, values, np.nan)
    return np.nan_to_num(values) if absent is Absent.ALL else values


def mean_defined(values: ArrayLike) -> float:
    """The mean of the values that are not NaN; NaN if there is none."""
    array = np.asarray(values, dtype=float)
    defined = array[~np.isnan(array)]
    return float(defined.mean()) if defined.size else np.nan


def accuracy(truth: ArrayLike, prediction: ArrayLike) -> float:
    """The share of labelled frames that are right."""
    return share_right(confusion(truth, prediction))


def phase_f1(truth: ArrayLike, prediction: ArrayLike, phases: int | None = None) -> Floats:
    """Each phase's F1; NaN for a phase that is neither true nor predicted."""
    return phase_scores(confusion(truth, prediction, phases)).f1


def macro_f1(truth: ArrayLike, prediction: ArrayLike, phases: int | None = None, absent: Absent = Absent.SEEN) -> float:
    """The mean F1 of the phases that `absent` counts. The default is SurgVLP's and MultiBypass140's rule."""
    counts = confusion(truth, prediction, phases)
    return mean_defined(counted(phase_scores(counts).f1, counts, absent))
