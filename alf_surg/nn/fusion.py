"""The fine-grained multimodal fusion module (ALF-Surg section 2.3)."""

import math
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

    def forward(
        self, fused: Float[Tensor, "*#batch atoms dim"], texts: Float[Tensor, "*#batch atoms dim"]
    ) -> Float[Tensor, "*batch atoms"]:
        return presence_score(self.seen(fused), self.said(texts), self.weight, self.bias)


class AtomicFusion(nn.Module):
    """Cross-attention from atomic texts to frames, with each atom's presence and the pooled chunk.

    Without `attention` every frame counts alike; without `presence` every atom does.
    """

    def __init__(self, dim: int, *, attention: bool = True, presence: bool = True) -> None:
        super().__init__()
        self.value = Projection(dim)
        self.query = Projection(dim) if attention else nn.Identity()
        self.scale = Scale() if attention else None
        self.presence = PresenceHead(dim) if presence else None

    def forward(self, frames: Float[Tensor, "*#batch frames dim"], texts: Float[Tensor, "*#batch atoms dim"]) -> Fused:
        # Without attention only the mean frame matters, and that is cheaper to project.
        values = self.value(frames if self.scale else frames.mean(-2, keepdim=True)).expand_as(frames)
        attention = atomic_attention(self.query(texts), frames, self.scale() if self.scale else 0.0)
        atoms = atomic_fusion(attention, values)
        presence = self.presence(atoms, texts) if self.presence else atoms.new_ones(atoms.shape[:-1])
        return Fused(chunk_pooling(values), atoms, attention, presence)
