"""The layers of a ResNet, for one frame at a time, with batch normalisation folded into the convolutions."""

from typing import Any

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from alf_surg.embedding.fast.convolution import Convolution, Maps


class FastResidual(nn.Module):
    """A basic or a bottleneck layer, for square inputs of about that side."""

    def __init__(self, layer: Any, side: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.shortcut = None if isinstance(layer.shortcut, nn.Identity) else fold(layer.shortcut, side, dtype)
        self.steps = []
        for step in layer.layer:
            self.steps.append(fold(step, side, dtype))
            side //= step.convolution.stride[0]
        self.output_side = side

    def forward(self, maps: Maps) -> Maps:
        shortcut = self.shortcut(maps, relu=False) if self.shortcut else maps
        for step in self.steps[:-1]:
            maps = step(maps)
        return self.steps[-1](maps, plus=shortcut)


class FastStem(nn.Module):
    """Works in fp32 and gives `dtype`. In bf16, it made nearly half of the error on ResNet-50's worst frames."""

    def __init__(self, stem: Any, side: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.convolution, self.pool, self.dtype = fold(stem.embedder, side, torch.float32), stem.pooler, dtype

    def forward(self, pixels: Maps) -> Maps:
        return self.pool(self.convolution(pixels.contiguous(memory_format=torch.channels_last))).to(self.dtype)


def fold(layer: Any, side: int, dtype: torch.dtype) -> Convolution:
    fused = fuse_conv_bn_eval(layer.convolution, layer.normalization)
    return Convolution(fused, [1, fused.in_channels, side, side], dtype)
