"""Telling that recordings are one and the same: copied, put in another container, or encoded again."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np
from PIL import Image

from alf_surg.core.arrays import Floats
from alf_surg.core.recording import Recording
from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import spread_pictures


def originals(recordings: Iterable[Recording]) -> dict[str, Recording]:
    """For each recording's name, the first recording that holds the same footage: itself, unless it is a copy."""
    look = cache(_thumbnails)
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


def _thumbnails(recording: Recording) -> Floats:
    """Of evenly spread moments, without margins, so that neither size nor framing matters."""
    views = (Image.fromarray(crop_margins(picture)) for picture in spread_pictures(recording, 8))
    return np.array([np.asarray(view.resize((16, 16), Image.Resampling.BOX)) for view in views], np.float32)


def _match(ours: Floats, theirs: Floats) -> bool:
    """What changes from moment to moment must agree, since a fixed camera's background always does."""
    first, second = ((one - one.mean(0)).ravel() for one in (ours, theirs))
    return bool(
        np.abs(ours - theirs).mean() < 10 and first @ second > 0.98 * np.sqrt((first @ first) * (second @ second))
    )
