"""The recordings that a site fits on, and which of them are whole operations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alf_surg.core.timeline import UNLABELLED, Timeline
from alf_surg.workflow.arrays import Flags, Floats, Indices
from alf_surg.workflow.cells import Cells

WHOLE_PHASE_SECONDS = 120.0
"""A recording with this much time for each phase is taken to be a whole operation."""


class Example(NamedTuple):
    """One recording, in cells."""

    vectors: Floats
    usable: Flags
    labels: Indices
    seconds: float
    """Of one cell."""
    timeline: Timeline

    @classmethod
    def from_frames(
        cls, vectors: Floats, usable: Flags, cells: Cells, timeline: Timeline, labels: Indices
    ) -> "Example":
        """Pool frames into cells. Where a cell has several labels, it is made of the frames of the rarest."""
        known = np.flatnonzero(usable & (labels != UNLABELLED))
        rarest_last = known[np.argsort(-np.bincount(labels[known])[labels[known]], kind="stable")]
        of_cell = np.full(cells.size, UNLABELLED)
        of_cell[cells.of_frame[rarest_last]] = labels[rarest_last]
        pooled, filled = cells.pool(vectors, usable & (labels == of_cell[cells.of_frame]))
        return cls(pooled, filled, of_cell, cells.seconds, timeline)

    @property
    def duration(self) -> float:
        return len(self.vectors) * self.seconds

    def marks(self, phases: int) -> Floats:
        """`cells phases`: one where a cell is labelled so."""
        return np.eye(phases + 1, dtype=np.float32)[self.labels, :phases]


def are_whole(examples: Sequence[Example], phases: int) -> Flags:
    """Which recordings are whole operations, and not clips or excerpts, going by their lengths and labels."""
    durations = np.array([example.duration for example in examples])
    shown = np.array([len(set(example.labels.tolist()) - {UNLABELLED}) for example in examples])
    covered = np.array([np.mean(example.labels != UNLABELLED) for example in examples])
    shows_most = shown > max(1, phases / 2)
    could_be = shows_most | (covered < 0.5)
    surely = shows_most | (could_be & (durations >= WHOLE_PHASE_SECONDS * phases))
    return shows_most | (could_be & (durations >= np.median(durations[surely]) / 2)) if surely.any() else surely
