"""Copies that were trimmed or padded, which only their embeddings give away. They must not pass for more patients."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from alf_surg.core.errors import warn
from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.model.exclusion import is_excluded
from alf_surg.stages import Operation

PROBES, AGREEING = 16, 0.6
CLIP_SECONDS = 60.0
"""Clips are not compared. There may be thousands, and they give no estimate."""
NEAR_SECONDS = 5.0
"""Two copies' sampled frames may lie this far apart."""


def without_copies(operations: Sequence[Operation]) -> list[Operation]:
    """A copy's labels go to the longer recording, where that has none."""
    kept: dict[int, Operation] = {}
    for index in sorted(range(len(operations)), key=lambda index: -operations[index].embeddings.duration):
        frames, labels = operations[index]
        if found := _original(frames, kept):
            original, own = kept[found[0]]
            warn(f"Copies count as one recording: {labels.video} is {own.video}, from {found[1]:g} s on.")
            kept[found[0]] = Operation(original, _joined(own, labels, found[1]))
        else:
            kept[index] = operations[index]
    return [kept[index] for index in sorted(kept)]


def _original(copy: Embeddings, longer: Mapping[int, Operation]) -> tuple[int, float] | None:
    """Which shows the same, and how much later. Each frame must be nearer to its match than to any other of its own."""
    shown = np.flatnonzero(~is_excluded(copy.times, copy.excluded))
    if copy.duration <= CLIP_SECONDS or len(shown) < PROBES:
        return None
    rows = shown[:: len(shown) // PROBES]
    probes, times = copy.vectors[rows].numpy(), copy.times[rows]
    own = np.where(np.abs(times[:, None] - copy.times) < NEAR_SECONDS, -1, probes @ copy.vectors.numpy().T).max(1)
    for index, (other, _) in longer.items():
        if 2 * len(shown) < (~is_excluded(other.times, other.excluded)).sum():
            continue
        theirs = probes @ other.vectors.numpy().T
        shifts = other.times[theirs.argmax(1)] - times
        usual = float(np.quantile(shifts, 0.5, method="lower"))
        if np.mean((theirs.max(1) > own) & (np.abs(shifts - usual) < NEAR_SECONDS)) > AGREEING:
            return index, usual
    return None


def _joined(own: Timeline, copied: Timeline, seconds: float) -> Timeline:
    moved = (replace(r, start=max(0, r.start + seconds), end=r.end + seconds) for r in copied if r.end + seconds > 0)
    new = (row for row in moved if not any(row.start < one.end and one.start < row.end for one in own))
    return replace(own, segments=tuple(sorted([*own, *new], key=lambda row: row.start)))
