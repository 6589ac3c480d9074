"""Cholec80's relaxed scores, which forgive a neighbouring phase for ten seconds at each end of a true segment.

They take one frame a second, with the phases numbered from 0 in Cholec80's order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.timeline import UNLABELED, runs
from alf_surg.metrics.frames import Floats, mean_defined
from alf_surg.metrics.spread import Spread, spread

WINDOW = 10
# For each true phase: how many phases a prediction may lag at its start, and lead at its end.
MAY_LAG = (1, 1, 1, 1, 1, 2, 2)
MAY_LEAD = (1, 1, 1, 2, 2, 2, 2)

Frames = NDArray[np.int64]


@dataclass(frozen=True)
class Relaxed:
    """Accuracy is spread over videos. The rest are averaged over videos, then spread over phases."""

    accuracy: Spread
    precision: Spread
    recall: Spread
    jaccard: Spread


def forgiven(truth: Frames, prediction: Frames, *, matlab: bool) -> NDArray[np.bool_]:
    """Which frames count as right.

    The MATLAB script behind most published scores looks for an early change in a segment's last frames, then
    forgives the same offsets among its first. `matlab` keeps that fault.
    """
    right = truth == prediction
    lead = np.where(prediction == UNLABELED, 0, prediction - truth)
    for first, past in runs(truth):
        if (phase := truth[first]) == UNLABELED:
            continue
        width = min(WINDOW, past - first)
        head, tail = slice(first, first + width), slice(past - width, past)
        right[head] |= (lead[head] < 0) & (lead[head] >= -MAY_LAG[phase])
        right[head if matlab else tail] |= (lead[tail] > 0) & (lead[tail] <= MAY_LEAD[phase])
    return right


def relaxed_scores(videos: Sequence[tuple[Frames, Frames]], *, matlab: bool) -> Relaxed:
    """The relaxed scores of `(truth, prediction)` pairs."""
    accuracies, by_video = [], []
    for truth, prediction in videos:
        scored = truth != UNLABELED
        right = forgiven(truth, prediction, matlab=matlab)[scored]
        accuracies.append(100 * mean_defined(right))
        by_video.append(_phase_scores(truth[scored], prediction[scored], right))
    by_phase = np.apply_along_axis(mean_defined, 0, np.array(by_video))
    return Relaxed(spread(accuracies), *map(spread, by_phase))


def _phase_scores(truth: Frames, prediction: Frames, right: NDArray[np.bool_]) -> Floats:
    """Rows of precision, recall and Jaccard; NaN for phases that are not in the truth.

    Hits are counted over a phase's true and predicted frames together, so a ratio can pass 100 and is capped.
    """
    phases = np.arange(len(MAY_LAG))[:, None]
    true, predicted = truth == phases, prediction == phases
    hits = ((true | predicted) & right).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = 100 * hits / np.sum([predicted, true, true | predicted], axis=2)
    return np.where(true.any(axis=1), np.minimum(ratios, 100), np.nan)
