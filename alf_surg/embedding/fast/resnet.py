"""The layers of a ResNet, for one frame at a time, with batch normalisation folded into the convolutions."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from alf_surg.embedding.fast.convolution import Convolution, Maps

MakeConvolution = Callable[[nn.Conv2d, list[int]], Convolution]


class FastResidual(nn.Module):
    """A basic or a bottleneck layer, for square inputs of about that side."""

    def __init__(self, layer: Any, side: int, convolution: MakeConvolution) -> None:
        super().__init__()
        self.shortcut = None if isinstance(layer.shortcut, nn.Identity) else fold(layer.shortcut, side, convolution)
        self.steps = []
        for step in layer.layer:
            self.steps.append(fold(step, side, convolution))
            side //= step.convolution.stride[0]
        self.output_side = side

    def forward(self, maps: Maps) -> Maps:
        shortcut = self.shortcut(maps, relu=False) if self.shortcut else maps
        for step in self.steps[:-1]:
            maps = step(maps)
        return self.steps[-1](maps, plus=shortcut)


class FastStem(nn.Module):
    def __init__(self, stem: Any, side: int, convolution: MakeConvolution) -> None:
        super().__init__()
        self.convolution, self.pool = fold(stem.embedder, side, convolution), stem.pooler

    def forward(self, pixels: Maps) -> Maps:
        return self.pool(self.convolution(pixels.contiguous(memory_format=torch.channels_last)))


def fold(layer: Any, side: int, convolution: MakeConvolution) -> Convolution:
    fused = fuse_conv_bn_eval(layer.convolution, layer.normalization)
    return convolution(fused, [1, fused.in_channels, side, side])
