"""A U-Net decoder on an encoder's tokens, and its loss."""

from itertools import pairwise

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate, one_hot

from alf_surg.functional.patches import to_map

SKIPS = 3


class SegmentationHead(nn.Module):
    """Each stage doubles the map. The first three also take the tokens of one of the encoder's layers."""

    def __init__(self, encoder_width: int, widths: list[int], classes: int) -> None:
        super().__init__()
        self.first = _convolution(encoder_width, widths[0])
        self.skips = nn.ModuleList(
            nn.Sequential(nn.RMSNorm(encoder_width), nn.Linear(encoder_width, width)) for width in widths[1 : 1 + SKIPS]
        )
        self.stages = nn.ModuleList(
            nn.Sequential(_convolution(before + after * (stage < SKIPS), after), _convolution(after, after))
            for stage, (before, after) in enumerate(pairwise(widths))
        )
        self.last = nn.Conv2d(widths[-1], classes, 3, padding=1)

    def forward(
        self, tokens: Float[Tensor, "batch patches dim"], layers: list[Float[Tensor, "batch patches dim"]], size: int
    ) -> Float[Tensor, "batch classes size size"]:
        maps = self.first(to_map(tokens))
        for number, stage in enumerate(self.stages):
            parts = [maps, to_map(self.skips[number](layers[number]))] if number < SKIPS else [maps]
            maps = stage(torch.cat([interpolate(part, 2 * maps.shape[-1], mode="bilinear") for part in parts], dim=1))
        return interpolate(self.last(maps), size, mode="bilinear").float()


def segmentation_loss(
    logits: Float[Tensor, "batch classes height width"], masks: Int[Tensor, "batch height width"]
) -> Float[Tensor, ""]:
    """Half cross-entropy and half soft Dice, the latter over the whole batch and averaged over classes."""
    pixels, classes = logits.movedim(1, -1).flatten(0, 2), masks.flatten()
    chances, truth = pixels.softmax(1), one_hot(classes, pixels.shape[1])
    dice = (2 * (chances * truth).sum(0) + 1e-5) / ((chances.square() + truth).sum(0) + 1e-5)
    return (cross_entropy(pixels, classes) + 1 - dice.mean()) / 2


def _convolution(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU())
