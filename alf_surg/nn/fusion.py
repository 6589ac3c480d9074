"""The fine-grained multimodal fusion module (ALF-Surg section 2.3)."""

import math
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alf_surg.functional.fusion import atomic_attention, atomic_fusion, chunk_pooling, presence_score


class Fused(NamedTuple):
    chunks: Float[Tensor, "*batch dim"]
    atoms: Float[Tensor, "*batch atoms dim"]
    attention: Float[Tensor, "*batch atoms frames"]
    presence: Float[Tensor, "*batch atoms"]


class Scale(nn.Module):
    """A learnt inverse temperature, kept positive."""

    def __init__(self, start: float = 20.0) -> None:
        super().__init__()
        self.start = start
        self.log = nn.Parameter(torch.empty(()))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.constant_(self.log, math.log(self.start))

    def forward(self) -> Float[Tensor, ""]:
        return self.log.exp()


class Projection(nn.Linear):
    """A square linear map that starts as the identity, so that training starts from the backbone's own space."""

    def __init__(self, dim: int) -> None:
        super().__init__(dim, dim, bias=False)

    def reset_parameters(self) -> None:
        nn.init.eye_(self.weight)


class LowRankProjection(nn.Module):
    """A `Projection` that learns a change of low rank, at a fraction of the cost."""

    def __init__(self, dim: int, rank: int) -> None:
        super().__init__()
        self.down, self.up = (nn.Parameter(torch.empty(rank, dim)) for _ in range(2))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.normal_(self.down, std=len(self.down) ** -0.5)
        nn.init.zeros_(self.up)

    def forward(self, vectors: Float[Tensor, "*any dim"]) -> Float[Tensor, "*any dim"]:
        return vectors + vectors @ self.down.T @ self.up


class PresenceHead(nn.Module):
    """How sure it is that an atomic action shows in a chunk. It starts at one half."""

    def __init__(self, dim: int, hidden: int = 64) -> None:
        super().__init__()
        self.seen = nn.Linear(dim, hidden)
        self.said = nn.Linear(dim, hidden, bias=False)
        self.weight = nn.Parameter(torch.empty(hidden))
        self.bias = nn.Parameter(torch.empty(()))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    @torch.no_grad()
    def start_from(self, texts: Float[Tensor, "atoms dim"]) -> None:
        """Give each text a hidden unit that only it switches on, and that then passes `cos(V_a, e_a)`.

        Presence so starts as the paper describes it, low where picture and text do not align.
        """
        texts, chance = texts[: len(self.weight)], texts.shape[1] ** -0.5
        own, alike = slice(len(texts)), (5 * texts @ texts.T - 4).relu().sum(1).clamp(min=1)
        self.seen.weight[own], self.said.weight[own] = texts / chance, 4 * texts / chance
        self.seen.bias[own], self.weight[own] = -4 / chance, 0.75 / alike
        self.bias.fill_(-2)

    def forward(
        self, fused: Float[Tensor, "*#batch atoms dim"], texts: Float[Tensor, "*#batch atoms dim"]
    ) -> Float[Tensor, "*batch atoms"]:
        return presence_score(self.seen(fused), self.said(texts), self.weight, self.bias)


class AtomicFusion(nn.Module):
    """Cross-attention from atomic texts to frames, with each atom's presence and the pooled chunk.

    Without `attention` every frame counts alike; without `presence` every atom does.
    """

    def __init__(self, dim: int, *, attention: bool = True, presence: bool = True, rank: int | None = None) -> None:
        super().__init__()
        projection = partial(LowRankProjection, rank=rank) if rank else Projection
        self.value = projection(dim)
        self.query = projection(dim) if attention else nn.Identity()
        self.scale = Scale() if attention else None
        self.presence = PresenceHead(dim) if presence else None

    def forward(self, frames: Float[Tensor, "*#batch frames dim"], texts: Float[Tensor, "*#batch atoms dim"]) -> Fused:
        # Without attention only the mean frame matters, and that is cheaper to project.
        values = self.value(frames if self.scale else frames.mean(-2, keepdim=True)).expand_as(frames)
        attention = atomic_attention(self.query(texts), frames, self.scale() if self.scale else 0.0)
        atoms = atomic_fusion(attention, values)
        presence = self.presence(atoms, texts) if self.presence else atoms.new_ones(atoms.shape[:-1])
        return Fused(chunk_pooling(values), atoms, attention, presence)
