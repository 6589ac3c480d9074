"""Teacher-prior adaptive masking (TPAM): which patches the student gets to see."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alf_surg.functional.patches import take


class Mask(NamedTuple):
    """Each frame's patches split in two, both in reading order."""

    visible: Int[Tensor, "batch frames visible"]
    masked: Int[Tensor, "batch frames masked"]
    saliency: Float[Tensor, "batch frames patches"]
    """The paper's `S`, from which the visible ones were chosen."""


def teacher_prior(teacher: Float[Tensor, "batch frames patches dim"]) -> Float[Tensor, "batch frames patches"]:
    """`H`: the teacher's longest tokens are the salient ones."""
    return teacher.float().norm(dim=-1).softmax(-1)


def fuse_saliency(
    prior: Float[Tensor, "batch frames patches"], logits: Float[Tensor, "batch frames patches"], alpha: float
) -> Float[Tensor, "batch frames patches"]:
    """`S = alpha H + (1 - alpha) R`, where `R` is the softmax of the scorer's logits."""
    return alpha * prior + (1 - alpha) * logits.float().softmax(-1)


def visible_count(patches: int, ratio: float) -> int:
    """Of one frame's patches. At least one is visible, and at least one is masked."""
    return min(max(1, int(patches * (1 - ratio) + 1e-6)), patches - 1)


def choose_mask(saliency: Float[Tensor, "batch frames patches"], ratio: float, *, sample: bool) -> Mask:
    """Leave the Top-K patches visible or, with `sample`, draw as many without replacement."""
    scores = saliency.detach()
    if sample:
        scores = scores / torch.empty_like(scores).exponential_()  # the exponential race
    order, kept = scores.argsort(dim=-1, descending=True), visible_count(saliency.shape[-1], ratio)
    return Mask(order[..., :kept].sort().values, order[..., kept:].sort().values, saliency)


def hide(
    tokens: Float[Tensor, "batch frames patches dim"], mask: Mask, mask_token: Float[Tensor, " dim"]
) -> Float[Tensor, "batch frames patches dim"]:
    """Put `mask_token` in the place of every masked token."""
    hidden = torch.zeros_like(mask.saliency, dtype=torch.bool).scatter(-1, mask.masked, True)
    return torch.where(hidden[..., None], mask_token, tokens)


def sampling_loss(mask: Mask, errors: Float[Tensor, "batch frames masked"]) -> Float[Tensor, ""]:
    """The scorer's only gradient: masked patches that were hard to reconstruct become likelier to be shown."""
    chance = take(mask.saliency[..., None], mask.masked)[..., 0] / errors.shape[1]  # over all frames together
    return -(chance.clamp_min(1e-12).log() * errors.detach()).mean()
