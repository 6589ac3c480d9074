"""Two timelines of one video, cut into pieces within which neither changes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.timeline import UNLABELED, Timeline, sample_times
from alf_surg.metrics.frames import Floats


class Alignment(NamedTuple):
    """For each piece in time order: its true phase, its predicted phase and its length."""

    truth: NDArray[np.int64]
    prediction: NDArray[np.int64]
    seconds: Floats

    def labeled(self) -> "Alignment":
        """Only the pieces that are scored."""
        scored = self.truth != UNLABELED
        return Alignment(self.truth[scored], self.prediction[scored], self.seconds[scored])


def align(truth: Timeline, prediction: Timeline, phases: Sequence[str], fps: float | None = None) -> Alignment:
    """Cut at every boundary, to the millisecond; or, given `fps`, into frames judged at their own times."""
    if fps is None:
        bounds = [bound for segment in (*truth, *prediction) for bound in (segment.start, segment.end)]
        edges = np.unique(np.round([0.0, *bounds], 3))
        seconds = np.diff(edges)
        times = edges[:-1] + seconds / 2
    else:
        times = sample_times(truth.end, fps)
        seconds = np.full(len(times), 1 / fps)
    return Alignment(truth.indices_at(times, phases), prediction.indices_at(times, phases), seconds)
