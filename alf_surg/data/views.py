"""FPRL's multi-view sparse sampling: a few past, current and future frames from one window, under one crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import default_collate

from alf_surg.core.errors import warn
from alf_surg.data.footage import Footage
from alf_surg.video.frames import VideoError

VIEWS = {"past": (5, 34), "current": (35, 65), "future": (66, 95)}
"""In percent of the window, end excluded."""
SCALES = (1.0, 0.875, 0.75, 0.66)
CROP_SIZES = [(SCALES[x], SCALES[y]) for x, y in product(range(len(SCALES)), repeat=2) if abs(x - y) <= 1]
CROP_PLACES = [*product((0, 0.5, 1), repeat=2), *product((0.25, 0.75), repeat=2)]
MIN_WINDOW = 8
REDRAWS = 10

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of a picture."""
WHOLE: Box = (0, 0, 1, 1)


@dataclass(frozen=True)
class Sampling:
    """The defaults are the published ones."""

    window: int = 50
    """In frames. A shorter recording is one window."""
    frames_per_view: int = 2
    short_side: int = 256
    square_crops: bool = True
    """If false, crops keep the picture's shape and are squashed, as a backbone's input is."""


def view_offsets(window: int, frames_per_view: int, generator: np.random.Generator) -> list[int]:
    """Distinct frames of each view, all in time order."""
    ranges = [range(window * start // 100, window * end // 100) for start, end in VIEWS.values()]
    return [int(offset) for view in ranges for offset in sorted(generator.choice(view, frames_per_view, replace=False))]


def crop_box(aspect: float, generator: np.random.Generator) -> Box:
    """A crop of one of 10 sizes, which are shares of the short side, at one of 13 places."""
    width, height = generator.choice(CROP_SIZES) * (min(1, 1 / aspect), min(1, aspect))
    left, top = generator.choice(CROP_PLACES) * (1 - width, 1 - height)
    return left, top, min(1, left + width), min(1, top + height)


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
