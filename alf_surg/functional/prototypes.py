"""ALF-Surg sections 2.4 and 2.5: from a phase's shots to its prototypes."""

from typing import NamedTuple

import torch
from einops import einsum
from jaxtyping import Bool, Float
from torch import Tensor

from alf_surg.functional.gates import blend
from alf_surg.functional.vectors import dot, unit


class SupportSums(NamedTuple):
    """All that the prototypes need of the shots. Each is a sum over shots, so more shots can be added later."""

    shots: Float[Tensor, " phases"]
    chunks: Float[Tensor, "phases dim"]
    """`sum_k V_chunk,k`"""
    presence: Float[Tensor, "phases atoms"]
    """`sum_k p_ak`"""
    peaks: Float[Tensor, "phases atoms"]
    """`sum_k max_t w_atk`"""
    fused: Float[Tensor, "phases atoms dim"]
    """`sum_k V_ak`"""
    weighted: Float[Tensor, "phases atoms dim"]
    """`sum_k p_ak V_ak`"""

    def mean(self, total: Float[Tensor, "phases atoms"]) -> Float[Tensor, "phases atoms"]:
        return total / self.shots.clamp(min=1)[:, None]


def support_sums(
    chunks: Float[Tensor, "phases shots dim"],
    fused: Float[Tensor, "phases shots atoms dim"],
    attention: Float[Tensor, "phases shots atoms frames"],
    presence: Float[Tensor, "phases shots atoms"],
    mask: Bool[Tensor, "phases shots"],
) -> SupportSums:
    """Sum over the shots that `mask` marks as real."""

    def total(values: Tensor) -> Tensor:
        return einsum(mask.to(values.dtype), values, "phases shots, phases shots ... -> phases ...")

    weighted = presence[..., None] * fused
    return SupportSums(mask.sum(-1).float(), *map(total, (chunks, presence, attention.amax(-1), fused, weighted)))


def atomic_prototypes(
    sums: SupportSums, texts: Float[Tensor, "phases atoms dim"], gate1: Float[Tensor, "phases atoms"]
) -> Float[Tensor, "phases atoms dim"]:
    """`P_a = unit(gate1 Vbar_a + (1 - gate1) e_a)`, where `Vbar_a = unit(sum_k p_ak V_ak)`."""
    return unit(blend(gate1[..., None], unit(sums.weighted), texts))


def class_prototypes(
    sums: SupportSums,
    atomic: Float[Tensor, "phases atoms dim"],
    mask: Bool[Tensor, "phases atoms"],
    gate2: Float[Tensor, " phases"],
) -> Float[Tensor, "phases dim"]:
    """`P_C = unit(gate2 unit(mean_a P_a) + (1 - gate2) unit(mean_k V_chunk,k))`."""
    semantic = unit((atomic * mask[..., None]).sum(-2))
    return unit(blend(gate2[:, None], semantic, unit(sums.chunks)))


def support_confidence(sums: SupportSums, weights: Float[Tensor, "3"]) -> Float[Tensor, "phases atoms"]:
    """`conf_a`: the weighted geometric mean of presence, attention's peak, and the shots' agreement with `Vbar_a`."""
    agreement = (1 + sums.mean(dot(sums.fused, unit(sums.weighted)))) / 2
    cues = torch.stack([sums.mean(sums.presence), sums.mean(sums.peaks), agreement], -1)
    return dot(cues.clamp(min=1e-6).log(), weights).exp()
