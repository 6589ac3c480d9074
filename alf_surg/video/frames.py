"""A recording's pictures at given times."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import sample_times
from alf_surg.video.decode import Shown, decode_at
from alf_surg.video.find import Video, find_recording
from alf_surg.video.picture import Picture
from alf_surg.video.stills import Stills, stills_at

MAX_FPS = 240
EARLY = 2**-10
"""A frame counts as on screen this many seconds before its timestamp, which some containers round to milliseconds."""


def read_frames(video: Video, fps: float = 1.0) -> Iterator[tuple[float, Picture]]:
    """Yield `(seconds, picture)` at `0, 1/fps, 2/fps, ...`: the whole picture that a player would show then."""
    check_fps(fps)
    recording = find_recording(video)
    return frames_at(recording, sample_times(recording.duration, fps))


def frames_at(recording: Recording, times: ArrayLike) -> Iterator[tuple[float, Picture]]:
    """Yield `(seconds, picture)` at each of the times, earliest first. After the end, the last picture stays."""
    rising = np.sort(np.asarray(times, dtype=float))
    done = 0
    for shown in frames_on_screen(recording, rising):
        until = int(np.searchsorted(rising, shown.end))
        for index in range(done, until):
            yield float(rising[index]), shown.picture if index == until - 1 else shown.picture.copy()
        done = until


def frames_on_screen(recording: Recording, times: np.ndarray, threads: int = 0) -> Iterator[Shown]:
    """Each frame that is on screen at one of the rising times, once, with its span in the recording's time."""
    if not np.isfinite(times).all() or (times < 0).any():
        raise AlfSurgError(f"{recording.name}: times must be seconds from the start of the recording.")
    offset = -EARLY
    for number, part in enumerate(recording.parts, start=1):
        end = offset + part.duration if number < len(recording.parts) else math.inf
        inside = times[(offset <= times) & (times < end)]
        local = (inside - offset).tolist()
        if local:
            for shown in stills_at(part, local) if isinstance(part, Stills) else decode_at(part.path, local, threads):
                yield Shown(max(offset, offset + shown.start), min(end, offset + shown.end), shown.picture)
        offset = end


def check_fps(fps: float) -> None:
    if not 0 < fps <= MAX_FPS:
        raise AlfSurgError(f"fps must be above 0 and at most {MAX_FPS}, not {fps}.")
