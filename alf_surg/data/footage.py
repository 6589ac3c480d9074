"""Unlabelled recordings as numbered frames, without their black margins and no larger than training needs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import VideoError, frames_at
from alf_surg.video.stills import Stills

USUAL_RATE = 25.0
"""Frames a second, for a recording that does not say."""
MEMORY = 1_500_000_000
"""Bytes of decoded frames that one process may keep."""


def frame_count(recording: Recording) -> int:
    if all(isinstance(part, Stills) for part in recording.parts):
        return sum(len(part.files) for part in recording.parts if isinstance(part, Stills))
    return max(1, round(recording.duration * (recording.rate or USUAL_RATE)))


def images_at(recording: Recording, times: ArrayLike) -> Iterator[Image.Image]:
    return (Image.fromarray(crop_margins(picture)) for _, picture in frames_at(recording, times))


class Footage:
    def __init__(self, recordings: Sequence[Recording], short_side: int) -> None:
        self.recordings, self.short_side = recordings, short_side
        self.lengths = [frame_count(recording) for recording in recordings]
        self._kept: dict[int, list[Image.Image]] = {}

    def read(self, video: int, frames: Sequence[int]) -> list[Image.Image]:
        """The frames of these rising numbers."""
        if video in self._kept:
            return [self._kept[video][frame] for frame in frames]
        recording = self.recordings[video]
        times = (np.asarray(frames) + 0.5) * recording.duration / self.lengths[video]
        return [self._shrink(image) for image in images_at(recording, times)]

    def keep_if_read_often(self, reads: Sequence[float], progress: Progress = silent) -> None:
        """Decode and keep each recording that is due more `reads` than it has frames, while memory lasts."""
        room = MEMORY // (8 * self.short_side**2)  # Pillow takes 4 bytes a pixel, and frames are up to twice as wide
        for video, length in enumerate(self.lengths):
            if length <= min(reads[video], room):
                with suppress(VideoError):  # its sound stretches can still be read one by one
                    self._kept[video] = self.read(video, range(length))
                    room -= length
            progress("Decoding", video + 1, len(self.lengths))

    def _shrink(self, image: Image.Image) -> Image.Image:
        scale = min(1.0, self.short_side / min(image.size))
        return image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.BILINEAR)
