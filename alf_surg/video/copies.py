"""Telling that recordings are one and the same: copied, put in another container, or encoded again."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial

import numpy as np
from PIL import Image

from alf_surg.core.arrays import Floats
from alf_surg.core.recording import Recording
from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import spread_pictures


def originals(recordings: Iterable[Recording]) -> dict[str, Recording]:
    """For each recording's name, the first recording that holds the same footage: itself, unless it is a copy."""
    look, motion = cache(partial(_thumbnails, count=1)), cache(_motion)

    def same(first: Recording, second: Recording) -> bool:
        """One picture tells most recordings apart."""
        return bool(np.abs(look(first) - look(second)).mean() < 12 and motion(first) @ motion(second) > 0.98)

    by_content: dict[str, Recording] = {}
    by_length: dict[int, list[Recording]] = defaultdict(list)
    found = {}
    for recording in recordings:
        if recording.fingerprint not in by_content:
            seconds = round(recording.duration)
            as_long = (other for near in (seconds, seconds - 1, seconds + 1) for other in by_length[near])
            original = next((other for other in as_long if same(other, recording)), recording)
            by_content[recording.fingerprint] = original
            by_length[seconds] += [recording] if original is recording else []
        found[recording.name] = by_content[recording.fingerprint]
    return found


def _thumbnails(recording: Recording, count: int) -> Floats:
    """Of evenly spread moments, without margins, so that neither size nor framing matters."""
    views = (Image.fromarray(crop_margins(picture)) for picture in spread_pictures(recording, count))
    return np.array([np.asarray(view.resize((16, 16), Image.Resampling.BOX)) for view in views], np.float32)


def _motion(recording: Recording) -> Floats:
    """What changes from moment to moment, at unit length. A fixed camera's background would always agree."""
    thumbnails = _thumbnails(recording, 8)
    changes = (thumbnails - thumbnails.mean(0)).ravel()
    return changes / (np.linalg.norm(changes) + 1e-9)
