"""Frozen convolutions whose weights are laid out once for oneDNN, which also adds the shortcut and applies ReLU."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

Maps = Float[Tensor, "batch channels height width"]
"""Channels-last in memory."""


class Convolution:
    """In fp32 or bf16."""

    def __init__(self, layer: nn.Conv2d, input_shape: list[int], dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.geometry = layer.padding, layer.stride, layer.dilation, layer.groups
        weight = layer.weight.to(dtype, memory_format=torch.channels_last)
        self.weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *self.geometry, input_shape)
        self.bias = None if layer.bias is None else layer.bias.to(dtype)

    def __call__(self, inputs: Maps, relu: bool = True, plus: Maps | None = None) -> Maps:
        """`plus` is added before the ReLU, and is overwritten."""
        operands = inputs.to(self.dtype), self.weight, self.bias, *self.geometry
        if plus is None:
            return torch.ops.mkldnn._convolution_pointwise(*operands, "relu" if relu else "none", [], "")
        return torch.ops.mkldnn._convolution_pointwise_.binary(plus, *operands, "add", None, "relu", [], "")
