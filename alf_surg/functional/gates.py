"""ALF-Surg's four gates (its Figure 3). Each is a share between 0 and 1, which `blend` gives to the first choice."""

from collections.abc import Callable

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from alf_surg.functional.vectors import masked_mean

Scalar = Float[Tensor, ""] | float
Network = Callable[[Tensor], Tensor]
"""Maps three cues on the last axis to one logit."""


def blend(gate: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """`gate first + (1 - gate) second`."""
    return gate * first + (1 - gate) * second


def text_fallback_gate(
    presence: Float[Tensor, "phases atoms"], slope: Scalar, bias: Scalar
) -> Float[Tensor, "phases atoms"]:
    """`gate1 = sigmoid(alpha mean_k p_ak + b)`: what the shots show, or what the text says."""
    return (slope * presence + bias).sigmoid()


def prototype_gate(
    presence: Float[Tensor, "phases atoms"], mask: Bool[Tensor, "phases atoms"], network: Network
) -> Float[Tensor, " phases"]:
    """`gate2 = sigmoid(MLP([mean p, share of atoms with p > 0.5, var p]))`: the atoms, or the whole chunks."""
    mean = masked_mean(presence, mask)
    coverage = masked_mean((presence > 0.5).to(presence.dtype), mask)
    variance = masked_mean((presence - mean[:, None]).square(), mask)
    return network(torch.stack([mean, coverage, variance], -1)).squeeze(-1).sigmoid()


def atom_match_gate(
    confidence: Float[Tensor, "phases atoms"], slope: Scalar, bias: Scalar
) -> Float[Tensor, "phases atoms"]:
    """`gate3 = sigmoid(lambda (conf_a - 0.5) + c)`: video-video, or video-text."""
    return (slope * (confidence - 0.5) + bias).sigmoid()


def level_gate(
    presence: Float[Tensor, "batch phases atoms"],
    matches: Float[Tensor, "batch phases atoms"],
    confidence: Float[Tensor, "phases atoms"],
    mask: Bool[Tensor, "phases atoms"],
    network: Network,
    scale: float = 1.0,
) -> Float[Tensor, "batch phases"]:
    """`gate4 = sigmoid(MLP([mean p, entropy of softmax_a(scale s_a), mean conf_a]))`: atomic or class level."""
    log_share = (scale * matches).masked_fill(~mask, -1e4).log_softmax(-1)
    entropy = -(log_share.exp() * log_share).sum(-1)
    cues = torch.broadcast_tensors(masked_mean(presence, mask), entropy, masked_mean(confidence, mask))
    return network(torch.stack(cues, -1)).squeeze(-1).sigmoid()
