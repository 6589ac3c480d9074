"""Linear layers and convolutions that multiply bytes. Activations get their scales from each frame as it passes."""

import torch
from torch import Tensor, nn

from alf_surg.embedding.fast.convolution import Maps
from alf_surg.embedding.fast.linear import IDENTITY, TYPICAL_TOKENS, Activation, Inputs, Outputs
from alf_surg.embedding.fast.quantise import (
    ZERO,
    quantise_maps,
    quantise_rotated_weights,
    quantise_rows,
    quantise_weights,
)


class Int8Linear:
    """Takes fp32, and gives `dtype`."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        values, scales = quantise_rotated_weights(weight)
        packed = torch.ops.onednn.qlinear_prepack(values, [TYPICAL_TOKENS, weight.shape[1]])
        self.weight = packed, scales, torch.zeros(len(weight), dtype=torch.long)
        self.bias, self.dtype = bias.clone(), dtype

    def __call__(self, inputs: Inputs, then: Activation = IDENTITY) -> Outputs:
        """Normalised tokens are alike in size, so one scale serves all, and oneDNN can go on to the activation."""
        values, scales = quantise_rows(inputs, shared=True)
        return self._multiply(values, float(scales[0]), self.bias, then)

    def add_to(self, total: Outputs, inputs: Inputs) -> None:
        """Each token has a scale of its own."""
        values, scales = quantise_rows(inputs.float())
        total.addcmul_(self._multiply(values, 1.0, None, IDENTITY), scales[:, None]).add_(self.bias)

    def _multiply(self, values: Tensor, scale: float, bias: Tensor | None, then: Activation) -> Outputs:
        return torch.ops.onednn.qlinear_pointwise(
            values, scale, ZERO, *self.weight, bias, 1.0, 0, self.dtype, then.name, [], then.algorithm
        )


class Int8Convolution:
    """For one frame's maps after a ReLU. Gives fp32."""

    def __init__(self, layer: nn.Conv2d, input_shape: list[int]) -> None:
        values, scales = quantise_weights(layer.weight)
        self.geometry = layer.stride, layer.padding, layer.dilation, layer.groups
        packed = torch.ops.onednn.qconv_prepack(values, scales, 1.0, 0, *self.geometry, input_shape)
        self.weight = packed, scales, torch.zeros(len(scales), dtype=torch.long)
        self.bias = layer.bias

    def __call__(self, inputs: Maps, relu: bool = True, plus: Maps | None = None) -> Maps:
        operands = *quantise_maps(inputs.float()), 0, *self.weight
        rest = self.bias, *self.geometry, 1.0, 0, torch.float32
        if plus is None:
            return torch.ops.onednn.qconv2d_pointwise(*operands, *rest, "relu" if relu else "none", [], "")
        return torch.ops.onednn.qconv2d_pointwise.binary(*operands, plus, *rest, 1.0, 0, "sum", None, "relu", [], "")
