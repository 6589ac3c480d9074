"""Telling that recordings are one and the same: copied, put in another container, or encoded again."""

from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from alf_surg.core.recording import Recording
from alf_surg.video.frames import spread_sketches
from alf_surg.video.sketch import Sketches, cells

SAME_LENGTH = 1.0
"""Seconds. Only recordings this close in length have their pictures compared."""


def originals(recordings: Iterable[Recording]) -> dict[str, Recording]:
    """For each recording's name, the first recording that holds the same footage: itself, unless it is a copy."""
    look = cache(partial(spread_sketches, count=8))
    distinct: dict[str, Recording] = {}
    found = {}
    for recording in recordings:
        as_long = (other for other in distinct.values() if abs(other.duration - recording.duration) <= SAME_LENGTH)
        alike = (other for other in as_long if _match(look(other), look(recording)))
        found[recording.name] = original = distinct.get(recording.fingerprint) or next(alike, recording)
        distinct.setdefault(original.fingerprint, original)
    return found


def _match(ours: Sketches, theirs: Sketches) -> bool:
    """What changes from moment to moment must agree, since a fixed camera's background always does."""
    first, second = (cells(sketches) - cells(sketches).mean(0) for sketches in (ours, theirs))
    apart = np.abs(cells(ours).astype(int) - cells(theirs)).mean()
    return bool(apart < 3 and np.square(first - second).sum() < 0.02 * np.square(first).sum())
