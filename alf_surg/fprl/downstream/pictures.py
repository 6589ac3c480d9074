"""Pictures for the downstream tasks: reading them, and cropping and flipping them together with their labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from natsort import natsorted
from PIL import Image
from torch import Tensor

from alf_surg.core.errors import AlfSurgError
from alf_surg.data.polyps import SUFFIXES
from alf_surg.data.views import Box
from alf_surg.video.find import find_recordings
from alf_surg.video.frames import read_frames

SMALLEST_CROP = 0.7


def read_image(path: str | Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise AlfSurgError(f"{path}: not a picture that can be read.") from None


def named_images(sources: Sequence[Path]) -> Iterator[tuple[str, Image.Image]]:
    """Pictures, and those in folders, by their file's stem. Other sources are videos, read as `name/second`."""
    pictures: dict[str, Path] = {}
    videos = []
    for source in sources:
        files = natsorted(source.iterdir()) if source.is_dir() else [source]
        found = [file for file in files if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")]
        videos += [] if found else [source]
        for file in found:
            if pictures.setdefault(file.stem, file) != file:
                raise AlfSurgError(f"{file}: has the same name as {pictures[file.stem]}. Predict them apart.")
    yield from ((name, read_image(file)) for name, file in pictures.items())
    for recording in find_recordings(videos):
        yield from (
            (f"{recording.name}/{time:06.0f}", Image.fromarray(frame)) for time, frame in read_frames(recording)
        )


class Framing(NamedTuple):
    """One crop and flip for a whole clip, so that its frames and their labels stay in register."""

    box: Box = (0, 0, 1, 1)
    mirrored: bool = False
    upside_down: bool = False

    @classmethod
    def draw(cls, generator: np.random.Generator, *, has_up: bool) -> "Framing":
        """Laparoscopy is filmed upright. A flexible endoscope rolls freely."""
        size = generator.uniform(SMALLEST_CROP, 1, 2)
        (left, top), (right, bottom) = (corner := generator.uniform(0, 1 - size)), np.minimum(1, corner + size)
        return cls((left, top, right, bottom), generator.random() < 0.5, not has_up and generator.random() < 0.5)

    def pictures(self, images: Sequence[Image.Image], size: int) -> Tensor:
        """As bytes `[frames, 3, size, size]`."""
        regions = ((image, tuple(np.multiply(self.box, image.size * 2))) for image in images)
        crops = [np.asarray(image.resize((size, size), Image.Resampling.BILINEAR, region)) for image, region in regions]
        flipped = [-1] * self.mirrored + [-2] * self.upside_down
        return torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2).flip(flipped)

    def boxes(self, boxes: Tensor) -> Tensor:
        """From shares of the picture to shares of the crop."""
        low, high = torch.tensor(self.box, dtype=torch.float32).view(2, 2)
        corners = ((boxes.view(-1, 2, 2) - low) / (high - low)).clamp(0, 1)
        return torch.where(torch.tensor([self.mirrored, self.upside_down]), 1 - corners.flip(1), corners).flatten(1)
