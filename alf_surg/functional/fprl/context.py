"""What ties the current view to its past and future: feature completion (CVMFC) and temporal prediction (AGTP)."""

from collections.abc import Iterable

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, mse_loss, normalize


def alignment_loss(student: Float[Tensor, "*tokens dim"], teacher: Float[Tensor, "*tokens dim"]) -> Float[Tensor, ""]:
    """`L_pt` and `L_ft`: the mean cosine distance from the teacher."""
    return 1 - cosine_similarity(student.float(), teacher.float(), dim=-1).mean()


def agreement_loss(past: Float[Tensor, "*tokens dim"], future: Float[Tensor, "*tokens dim"]) -> Float[Tensor, ""]:
    """`L_pf`: completing a token from the past and from the future should give the same."""
    return mse_loss(past.float(), future.float())


def attention_pool(
    tokens: Float[Tensor, "batch keys dim"], attention: Float[Tensor, "batch queries keys"]
) -> Float[Tensor, "batch dim"]:
    """A view's tokens, weighted by how much the current view attended to each."""
    weights = normalize(attention.mean(1), p=1, dim=-1)
    return (weights[..., None] * tokens).sum(1)


def contrastive_loss(
    anchors: Float[Tensor, "batch dim"], targets: Float[Tensor, "batch dim"], temperature: float
) -> Float[Tensor, ""]:
    """InfoNCE: each anchor must pick its own target from those of the batch."""
    cosines = normalize(anchors.float(), dim=-1) @ normalize(targets.float(), dim=-1).T
    return cross_entropy(cosines / temperature, torch.arange(len(anchors), device=anchors.device))


@torch.no_grad()
def follow(averages: Iterable[Tensor], latest: Iterable[Tensor], momentum: float) -> None:
    """One step of an exponential moving average, in place."""
    for average, value in zip(averages, latest, strict=True):
        average.lerp_(value, 1 - momentum)
