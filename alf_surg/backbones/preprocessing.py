"""From a picture to an image tower's input, in tensor operations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor
from torch.nn.functional import interpolate

from alf_surg.functional.patches import IMAGENET_MEAN, IMAGENET_STD
from alf_surg.video.crop import crop_margins
from alf_surg.video.picture import Picture

_PIL_BILINEAR = 2


@dataclass(frozen=True)
class Preprocessing:
    """Cut the margins, resize, crop the centre, normalise."""

    resize: int | tuple[int, int] = (224, 224)
    """A height and a width, or the length of the shorter side."""
    crop: tuple[int, int] = (224, 224)
    """The height and width that the tower takes."""
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD
    interpolation: str = "bicubic"
    cut_margins: bool = True

    def __call__(self, pictures: list[Picture]) -> Float[Tensor, "batch 3 height width"]:
        return self.normalize(torch.stack([self.view(picture) for picture in pictures]))

    def view(self, picture: Picture) -> UInt8[Tensor, "height width 3"]:
        """What the model sees of a picture."""
        picture = crop_margins(picture) if self.cut_margins else picture
        # A channels-last uint8 tensor takes torch's vectorised kernel, which matches Pillow to a grey level.
        pixels = torch.from_numpy(np.require(picture, requirements=["C", "W"]))[None].permute(0, 3, 1, 2)
        height, width = self._resized(*picture.shape[:2])
        resized = interpolate(pixels, (height, width), mode=self.interpolation, antialias=True)
        top, left = (height - self.crop[0]) // 2, (width - self.crop[1]) // 2
        return resized[0, :, top : top + self.crop[0], left : left + self.crop[1]].permute(1, 2, 0).contiguous()

    def normalize(self, views: UInt8[Tensor, "batch height width 3"]) -> Float[Tensor, "batch 3 height width"]:
        """The result is channels-last in memory."""
        # Statistics repeated along a whole row make a long inner loop, several times faster than one of three.
        mean, std = (
            torch.tensor(values).repeat(views.shape[2], 1).to(views.device) for values in (self.mean, self.std)
        )
        return views.float().sub_(255 * mean).div_(255 * std).permute(0, 3, 1, 2)

    def _resized(self, height: int, width: int) -> tuple[int, int]:
        if not isinstance(self.resize, int):
            return self.resize
        short = min(height, width)
        return self.resize * height // short, self.resize * width // short

    @classmethod
    def from_processor(cls, settings: Mapping[str, Any]) -> Self:
        """The same steps as a transformers image processor with these settings."""
        size = settings["size"]
        resize = size.get("shortest_edge") or (size["height"], size["width"])
        crop = (resize, resize) if isinstance(resize, int) else resize
        if settings.get("do_center_crop"):
            crop = settings["crop_size"]["height"], settings["crop_size"]["width"]
        elif isinstance(resize, int) and settings.get("crop_pct"):  # the way of ConvNeXt and ResNet
            resize = int(resize / settings["crop_pct"]) if resize < 384 else crop
        normalized = settings.get("do_normalize")
        return cls(
            resize,
            crop,
            mean=tuple(settings["image_mean"]) if normalized else (0, 0, 0),
            std=tuple(settings["image_std"]) if normalized else (1, 1, 1),
            interpolation="bilinear" if settings.get("resample") == _PIL_BILINEAR else "bicubic",
        )
