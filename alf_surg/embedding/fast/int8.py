"""Linear layers that multiply bytes. Activations get their scales from each frame as it passes."""

import torch
from torch import Tensor

from alf_surg.embedding.fast.linear import IDENTITY, TYPICAL_TOKENS, Activation, Inputs, Outputs
from alf_surg.embedding.fast.quantize import ZERO, quantize_rotated_weights, quantize_rows


class Int8Linear:
    """Takes fp32, and gives `dtype`.

    Without VNNI, a processor adds two products of bytes in 16 bits. Weights of 7 `bits` keep that from saturating.
    """

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, bits: int) -> None:
        values, scales = quantize_rotated_weights(weight, bits)
        packed = torch.ops.onednn.qlinear_prepack(values, [TYPICAL_TOKENS, weight.shape[1]])
        self.weight = packed, scales, torch.zeros(len(weight), dtype=torch.long)
        self.bias, self.dtype = bias.clone(), dtype

    def __call__(self, inputs: Inputs, then: Activation = IDENTITY) -> Outputs:
        """Normalised tokens are alike in size, so one scale serves all, and oneDNN can go on to the activation."""
        values, scales = quantize_rows(inputs, shared=True)
        return self._multiply(values, float(scales[0]), self.bias, then)

    def add_to(self, total: Outputs, inputs: Inputs) -> None:
        """Each token has a scale of its own."""
        values, scales = quantize_rows(inputs.float())
        total.addcmul_(self._multiply(values, 1.0, None, IDENTITY), scales[:, None]).add_(self.bias)

    def _multiply(self, values: Tensor, scale: float, bias: Tensor | None, then: Activation) -> Outputs:
        return torch.ops.onednn.qlinear_pointwise(
            values, scale, ZERO, *self.weight, bias, 1.0, 0, self.dtype, then.name, [], then.algorithm
        )
