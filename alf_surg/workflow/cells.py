"""Frames come at any rate, and unevenly. Decoding works on equal cells of a few seconds."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.timeline import UNLABELED, runs
from alf_surg.workflow.settings import HMMSettings


class Cells(NamedTuple):
    seconds: float
    of_frame: Indices
    """The cell that each frame lies in."""

    @classmethod
    def over(cls, times: Floats, duration: float, settings: HMMSettings, fps: float | None = None) -> "Cells":
        """Cells that are a whole number of sampled frames long, and mostly not empty."""
        spacing = float(np.median(np.diff(times))) if len(times) > 1 else settings.cell_seconds
        sampled = 1 / fps if fps else spacing
        seconds = sampled * stride(sampled, duration, settings)
        seconds *= max(1, round(spacing / seconds))
        seconds *= max(1, math.ceil(math.sqrt(duration / seconds / settings.many_cells)))
        return cls(seconds, ((times - times[0]) / seconds + 1e-3).astype(np.int64))

    @property
    def size(self) -> int:
        return int(self.of_frame[-1]) + 1

    def pool(self, values: Floats, usable: Flags) -> tuple[Floats, Flags]:
        """Each cell's mean over its usable frames, and whether it has any."""
        cells, frames = self.of_frame[usable], np.flatnonzero(usable)
        counts = np.bincount(cells, minlength=self.size)
        shares = sparse.csr_array((1 / counts[cells], (cells, frames)), (self.size, len(values)), values.dtype)
        return shares @ values, counts > 0

    def label(self, labels: Indices) -> Indices:
        """Each cell's label from its frames'. Of several, it takes the one that is rarest in the recording."""
        known = np.flatnonzero(labels != UNLABELED)
        rarest_last = known[np.argsort(-np.bincount(labels[known])[labels[known]], kind="stable")]
        of_cell = np.full(self.size, UNLABELED)
        of_cell[self.of_frame[rarest_last]] = labels[rarest_last]
        return of_cell

    def place(self, choice: Indices, scores: Floats) -> Indices:
        """Each frame's phase from its cell's. A change moves to the best frame of the two cells that it parts."""
        placed = choice[self.of_frame]
        for (first, change), (_, past) in pairwise(runs(placed)):
            cells = self.of_frame[change - 1], self.of_frame[change] + 1
            low, high = np.searchsorted(self.of_frame, cells).clip(first + 1, past - 1)
            if high - low > 2:  # with one frame a cell, the decoder has placed it already
                before, after = choice[self.of_frame[[change - 1, change]]]
                gain = np.concatenate([[0], np.cumsum(scores[low:high, before] - scores[low:high, after])])
                best = low + int(np.argmax(gain - 1e-9 * np.abs(np.arange(low, high + 1) - change)))
                placed[low:best], placed[best:high] = before, after
        return placed


def stride(spacing: float, duration: float, settings: HMMSettings) -> int:
    """How many frames of this spacing make one cell."""
    return max(1, int(min(settings.cell_seconds, duration / settings.min_cells) / spacing + 1e-3))
