"""A recording's pictures at given times."""

import math
from collections.abc import Generator, Iterator

import av
import numpy as np
from av.codec.hwaccel import HWAccel
from numpy.typing import ArrayLike, NDArray

from alf_surg.core.errors import AlfSurgError, FileError
from alf_surg.core.recording import Part, Recording
from alf_surg.core.timeline import sample_times
from alf_surg.video.decode import Shown, decode_at
from alf_surg.video.find import Video, find_recording
from alf_surg.video.picture import Picture
from alf_surg.video.stills import Stills, stills_at

MAX_FPS = 240
EARLY = 2**-10
"""A frame counts as on screen this many seconds before its timestamp, which some containers round to milliseconds."""


class VideoError(FileError):
    """A recording could not be decoded."""


class Frames(Iterator[tuple[float, Picture]]):
    """Timed pictures that know their recording, so that labels find them by its name."""

    def __init__(self, recording: Recording, times: ArrayLike) -> None:
        self.recording, self._frames = recording, frames_at(recording, times)

    def __next__(self) -> tuple[float, Picture]:
        return next(self._frames)


def read_frames(video: Video, fps: float = 1.0) -> Frames:
    """Yield `(seconds, picture)` at `0, 1/fps, 2/fps, ...`: the whole picture that a player would show then."""
    check_fps(fps)
    recording = find_recording(video)
    return Frames(recording, sample_times(recording.duration, fps))


def frames_at(recording: Recording, times: ArrayLike) -> Iterator[tuple[float, Picture]]:
    """Yield `(seconds, picture)` at each of the times, earliest first. After the end, the last picture stays."""
    rising = np.sort(check_times(recording, times))
    done = 0
    for shown in frames_on_screen(recording, rising):
        until = int(np.searchsorted(rising, shown.end))
        for index in range(done, until):
            yield float(rising[index]), shown.picture if index == until - 1 else shown.picture.copy()
        done = until


def spread_pictures(recording: Recording, count: int) -> Iterator[Picture]:
    """That many, evenly spread over the recording."""
    times = (np.arange(count) + 0.5) * recording.duration / count
    return (picture for _, picture in frames_at(recording, times))


def frames_on_screen(
    recording: Recording, times: np.ndarray, decoder: int | HWAccel = 0
) -> Generator[Shown, None, None]:
    """Each frame that is on screen at one of the rising times, once, with its span in the recording's time."""
    offset = -EARLY
    for number, part in enumerate(recording.parts, start=1):
        end = offset + part.duration if number < len(recording.parts) else math.inf
        inside = times[(offset <= times) & (times < end)]
        if len(inside):
            for shown in _from_part(part, (inside - offset).tolist(), decoder):
                yield Shown(max(offset, offset + shown.start), min(end, offset + shown.end), shown.picture)
        offset = end


def _from_part(part: Part, times: list[float], decoder: int | HWAccel) -> Iterator[Shown]:
    try:
        yield from stills_at(part, times) if isinstance(part, Stills) else decode_at(part, times, decoder)
    except AlfSurgError as error:
        raise VideoError(*error.args) from None
    except av.FFmpegError as error:
        raise VideoError(f"{part.path}: its pictures could not be converted: {error.strerror}.") from error


def check_times(recording: Recording, times: ArrayLike) -> NDArray[np.float64]:
    seconds = np.array(times, dtype=np.float64, ndmin=1)
    if not np.isfinite(seconds).all() or (seconds < 0).any():
        raise AlfSurgError(f"{recording.name}: times must be seconds from the start of the recording.")
    return seconds


def check_fps(fps: float) -> None:
    if not 0 < fps <= MAX_FPS:
        raise AlfSurgError(f"fps must be above 0 and at most {MAX_FPS}, not {fps}.")
