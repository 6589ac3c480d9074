"""Turning a trainable image tower into a frozen, fast one."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from itertools import chain, repeat
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alf_surg.embedding.fast.linear import FloatLinear
from alf_surg.embedding.fast.processor import has_bf16, has_onednn
from alf_surg.embedding.fast.resnet import FastResidual, FastStem
from alf_surg.embedding.fast.transformer import FastBlock, MakeLinear, ProbeAttention, is_known_block

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
WEIGHT_BITS = {"int8": 8, "int7": 7}
_TYPICAL_SIDE = 224


class Autocast(nn.Module):
    """Any tower in mixed precision. Its weights are cast once, and not for each call."""

    def __init__(self, tower: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.tower, self.dtype = tower, dtype
        for module in tower.modules():
            if isinstance(module, nn.Linear | nn.Conv2d):
                module.to(dtype)

    def forward(self, pixels: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch dim"]:
        with torch.autocast(pixels.device.type, self.dtype):
            return self.tower(pixels)


def accelerated(tower: nn.Module, precision: str, device: torch.device, pool: Executor) -> nn.Module:
    """Takes the tower apart. On a CPU the result takes one frame a call."""
    tower.requires_grad_(False)
    supported = {"fp32": has_onednn(), "bf16": has_bf16(), "int8": True, "int7": True, "fp16": False}
    ours, dtype = device.type == "cpu" and supported[precision], _float_dtype(precision)
    if ours and (_replace_blocks(tower, dtype, WEIGHT_BITS.get(precision), pool) or _replace_resnet(tower, dtype)):
        for parameter in tower.parameters():  # the few that are left would keep the whole weights file in memory
            parameter.data = parameter.clone()
        return tower
    for module in tower.to(device).modules():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.contiguous(memory_format=torch.channels_last)
    return tower if dtype == torch.float32 else Autocast(tower, dtype)


def _replace_blocks(tower: nn.Module, dtype: torch.dtype, bits: int | None, pool: Executor) -> bool:
    """The first block is never in int8: on SigLIP's worst frames, its rounding was four fifths of the error."""
    blocks = {name: module for name, module in tower.named_modules() if is_known_block(module)}
    floats = _float_linear(dtype)
    linears = chain([floats], repeat(_int8_linear(bits) if bits else floats))
    for name, fast in zip(blocks, pool.map(FastBlock, blocks.values(), linears, repeat(dtype)), strict=True):
        tower.set_submodule(name, fast)
    for head in _named(tower, "SiglipMultiheadAttentionPoolingHead"):
        head.attention = ProbeAttention(head)
    for embeddings in _named(tower, "Dinov2Embeddings"):
        embeddings.interpolate_pos_encoding = _once(embeddings.interpolate_pos_encoding)
    return bool(blocks)


def _replace_resnet(tower: nn.Module, dtype: torch.dtype) -> bool:
    resnets = [resnet for resnet in _named(tower, "ResNetModel") if resnet.config.hidden_act == "relu"]
    for resnet in resnets:
        resnet.embedder, side = FastStem(resnet.embedder, _TYPICAL_SIDE, dtype), _TYPICAL_SIDE // 4
        for stage in resnet.encoder.stages:
            for index, layer in enumerate(stage.layers):
                stage.layers[index] = fast = FastResidual(layer, side, dtype)
                side = fast.output_side
        resnet.pooler.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
    return bool(resnets)


def _once(resize_positions: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """A frozen tower sees frames of one size, so its position embeddings need not be resized for each."""
    known: dict[tuple[int, ...], Tensor] = {}

    def remembered(tokens: Tensor, *size: int) -> Tensor:
        if size not in known:
            known[size] = resize_positions(tokens, *size)
        return known[size]

    return remembered


def _named(tower: nn.Module, class_name: str) -> list[Any]:
    """By name, so that no model's code is imported only to find that it is absent."""
    return [module for module in tower.modules() if type(module).__name__ == class_name]


def _float_dtype(precision: str) -> torch.dtype:
    """The format of whatever is not in int8."""
    return DTYPES.get(precision, torch.bfloat16 if has_bf16() else torch.float32)


def _float_linear(dtype: torch.dtype) -> MakeLinear:
    return lambda weight, bias, _: FloatLinear(weight, bias, dtype)


def _int8_linear(bits: int) -> MakeLinear:
    from alf_surg.embedding.fast.int8 import Int8Linear  # imports numba

    return partial(Int8Linear, bits=bits)
