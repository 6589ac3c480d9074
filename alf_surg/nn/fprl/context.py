"""Modules that look from the current view to a past or a future one."""

import copy
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alf_surg.functional.fprl.context import attention_pool, contrastive_loss, follow

CROSS_ATTENTION_GAIN = 4


class Completion(NamedTuple):
    tokens: Float[Tensor, "batch queries dim"]
    attention: Float[Tensor, "batch queries keys"]
    """The last block's cross-attention, averaged over heads."""


class CompletionBlock(nn.Module):
    """Cross-attention, self-attention and a linear layer, each followed by a norm."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.cross_attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.self_attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.linear = nn.Linear(width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(self, tokens: Float[Tensor, "batch queries dim"], view: Float[Tensor, "batch keys dim"]) -> Completion:
        retrieved, attention = self.cross_attention(tokens, view, view)
        tokens = self.norms[0](tokens + CROSS_ATTENTION_GAIN * retrieved)
        tokens = self.norms[1](tokens + self.self_attention(tokens, tokens, tokens, need_weights=False)[0])
        return Completion(self.norms[2](tokens + self.linear(tokens)), attention)


class FeatureCompletion(nn.Module):
    """CVMFC: the masked current view retrieves what it lacks from another view."""

    def __init__(self, width: int, heads: int, depth: int = 1) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(CompletionBlock(width, heads) for _ in range(depth))

    def forward(self, tokens: Float[Tensor, "batch queries dim"], view: Float[Tensor, "batch keys dim"]) -> Completion:
        for block in self.blocks:
            tokens, attention = block(tokens, view)
        return Completion(tokens, attention)


class TemporalPrediction(nn.Module):
    """AGTP: the current view's mean token must predict a slow copy's summary of the other views."""

    def __init__(self, width: int, hidden: int, out: int, temperature: float, momentum: float) -> None:
        super().__init__()
        self.temperature, self.momentum = temperature, momentum
        self.online = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.GELU(),
            nn.Linear(hidden, hidden),
            nn.BatchNorm1d(hidden, track_running_stats=False),  # the head is only ever used on training batches
            nn.ReLU(),
            nn.Linear(hidden, out),
        )
        self.target = copy.deepcopy(self.online).requires_grad_(False)

    def forward(
        self,
        current: Float[Tensor, "batch visible dim"],
        views: list[Float[Tensor, "batch keys dim"]],
        attentions: list[Float[Tensor, "batch queries keys"]],
    ) -> Float[Tensor, ""]:
        """`L_CL`, averaged over the other views."""
        anchors = self.online(current.mean(1))
        with torch.no_grad():
            targets = [self.target(attention_pool(*pair)) for pair in zip(views, attentions, strict=True)]
        return torch.stack([contrastive_loss(anchors, target, self.temperature) for target in targets]).mean()

    def update_target(self) -> None:
        """Call once after each optimiser step."""
        follow(self.target.parameters(), self.online.parameters(), self.momentum)
