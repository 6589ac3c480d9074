"""Telling that recordings are one and the same: copied, put in another container, or encoded again."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from alf_surg.core.recording import Recording
from alf_surg.video.frames import spread_sketches
from alf_surg.video.sketch import Sketches, cells


def originals(recordings: Iterable[Recording]) -> dict[str, Recording]:
    """For each recording's name, the first recording that holds the same footage: itself, unless it is a copy."""
    look = cache(partial(spread_sketches, count=8))
    by_content: dict[str, Recording] = {}
    by_length: dict[int, list[Recording]] = defaultdict(list)
    found = {}
    for recording in recordings:
        if recording.fingerprint not in by_content:
            seconds = round(recording.duration)
            as_long = (other for near in (seconds, seconds - 1, seconds + 1) for other in by_length[near])
            original = next((other for other in as_long if _match(look(other), look(recording))), recording)
            by_content[recording.fingerprint] = original
            by_length[seconds] += [recording] if original is recording else []
        found[recording.name] = by_content[recording.fingerprint]
    return found


def _match(ours: Sketches, theirs: Sketches) -> bool:
    """What changes from moment to moment must agree, since a fixed camera's background always does."""
    first, second = (cells(sketches) - cells(sketches).mean(0) for sketches in (ours, theirs))
    apart = np.abs(cells(ours).astype(int) - cells(theirs)).mean()
    return bool(apart < 3 and np.square(first - second).sum() < 0.02 * np.square(first).sum())
