"""Unlabelled recordings as numbered frames, without their black margins and no larger than training needs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor
from torch.utils.data import default_collate

from alf_surg.core.errors import warn
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.data.views import VIEWS, WHOLE, Box, Sampling, crop_box, view_offsets
from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import VideoError, frames_at
from alf_surg.video.stills import Stills

USUAL_RATE = 25.0
"""Frames a second, for a recording that does not say."""
REDRAWS = 10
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


def cut(images: Sequence[Image.Image], box: Box, size: int) -> Tensor:
    """The same part of each image, as bytes `[frames, 3, size, size]`."""
    regions = ((image, tuple(np.multiply(box, image.size * 2))) for image in images)
    crops = [np.asarray(image.resize((size, size), Image.Resampling.BILINEAR, region)) for image, region in regions]
    return torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class ViewBatches:
    """Batches that depend on their number and the seed alone. Every second of footage is equally likely."""

    footage: Footage
    sampling: Sampling
    image_size: int
    batch_size: int
    seed: tuple[int, ...]
    whole_size: int | None = None
    """If set, batches also hold the current view uncropped at this size, for a teacher that remembers frames."""

    @property
    def chances(self) -> np.ndarray:
        durations = np.array([recording.duration for recording in self.footage.recordings])
        return durations / durations.sum()

    def __call__(self, number: int) -> dict[str, Tensor]:
        generator = np.random.default_rng([*self.seed, number])
        videos = generator.choice(len(self.footage.lengths), self.batch_size, p=self.chances)
        return default_collate([self._readable_sample(int(video), generator) for video in videos])

    def _readable_sample(self, video: int, generator: np.random.Generator) -> dict[str, Tensor]:
        """One damaged stretch in an archive must not end a run, which would meet it again on resuming."""
        for _ in range(REDRAWS):
            try:
                return self._sample(video, generator)
            except VideoError as error:
                warn(f"{error} Another window is drawn instead.")
                video = int(generator.choice(len(self.footage.lengths), p=self.chances))
        return self._sample(video, generator)

    def _sample(self, video: int, generator: np.random.Generator) -> dict[str, Tensor]:
        length, count = self.footage.lengths[video], self.sampling.frames_per_view
        window = min(self.sampling.window, length)
        start = int(generator.integers(length - window + 1))
        frames = [start + offset for offset in view_offsets(window, count, generator)]
        images, current = self.footage.read(video, frames), slice(count, 2 * count)
        box = crop_box(images[count].width / images[count].height if self.sampling.square_crops else 1, generator)
        sample = dict(zip(VIEWS, cut(images, box, self.image_size).split(count), strict=True))
        if self.whole_size:
            sample["whole"] = cut(images[current], WHOLE, self.whole_size)
            sample["box"] = torch.tensor(box, dtype=torch.float32)
            sample["frames"] = torch.tensor([(video, frame) for frame in frames[current]])
        return sample
