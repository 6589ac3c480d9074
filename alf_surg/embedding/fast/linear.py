"""Frozen linear layers whose weights are laid out once for oneDNN, which also applies the activation."""

from typing import NamedTuple, Protocol

import torch
from jaxtyping import Float
from torch import Tensor

from alf_surg.embedding.fast.processor import has_onednn

TYPICAL_TOKENS = 200
ROTATED = 16
"""A layer's width must be a multiple of this, since int8 mixes its channels in groups of that many."""

Inputs = Float[Tensor, "tokens inputs"]
Outputs = Float[Tensor, "tokens outputs"]


class Activation(NamedTuple):
    """As oneDNN names it."""

    name: str = "none"
    algorithm: str = ""


IDENTITY = Activation()


class Linear(Protocol):
    """Either method may overwrite its inputs."""

    def __call__(self, inputs: Inputs, then: Activation = IDENTITY) -> Outputs:
        """For tokens that were just normalised."""

    def add_to(self, total: Outputs, inputs: Inputs) -> None:
        """For tokens of any size."""


class FloatLinear:
    """In fp32 or bf16."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), TYPICAL_TOKENS)
        self.bias = bias.to(dtype, copy=True)

    def __call__(self, inputs: Inputs, then: Activation = IDENTITY) -> Outputs:
        return torch.ops.mkldnn._linear_pointwise(
            inputs.to(self.dtype), self.weight, self.bias, then.name, [], then.algorithm
        )

    def add_to(self, total: Outputs, inputs: Inputs) -> None:
        total.add_(self(inputs))


def product(inputs: Float[Tensor, "*tokens inputs"], weight: Float[Tensor, "outputs inputs"]) -> Tensor:
    """`inputs @ weight.T`, by oneDNN where it can. On AMD, torch's usual library takes nearly three times as long."""
    if inputs.is_cpu and not inputs.requires_grad and has_onednn() and inputs.numel():
        return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight.contiguous(), None, "none", [], "")
    return inputs @ weight.T
