"""Prototype construction (ALF-Surg sections 2.4 and 2.5), and the sums that an adapter keeps of its shots."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from alf_surg.functional.prototypes import SupportSums, atomic_prototypes, class_prototypes, support_confidence
from alf_surg.nn.gating import PrototypeGate, TextFallbackGate


class Prototypes(NamedTuple):
    atoms: Float[Tensor, "phases atoms dim"]
    classes: Float[Tensor, "phases dim"]
    confidence: Float[Tensor, "phases atoms"]
    gate1: Float[Tensor, "phases atoms"]
    gate2: Float[Tensor, " phases"]


class PrototypeBuilder(nn.Module):
    """Atomic and class prototypes, and the confidence in each atom's support."""

    def __init__(self, gate1: nn.Module | None = None, gate2: nn.Module | None = None) -> None:
        super().__init__()
        self.gate1 = gate1 or TextFallbackGate()
        self.gate2 = gate2 or PrototypeGate()
        self.cue_logits = nn.Parameter(torch.empty(3))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.cue_logits)

    def forward(
        self, sums: SupportSums, texts: Float[Tensor, "phases atoms dim"], mask: Bool[Tensor, "phases atoms"]
    ) -> Prototypes:
        presence = sums.mean(sums.presence)
        gate1, gate2 = self.gate1(presence), self.gate2(presence, mask)
        atoms = atomic_prototypes(sums, texts, gate1)
        confidence = support_confidence(sums, self.cue_logits.softmax(0))
        return Prototypes(atoms, class_prototypes(sums, atoms, mask, gate2), confidence, gate1, gate2)


class SupportMemory(nn.Module):
    """Keeps `SupportSums` as buffers, so that they are saved with the model."""

    def __init__(self, phases: int, atoms: int, dim: int) -> None:
        super().__init__()
        per_atom = (phases, atoms)
        shapes = [(phases,), (phases, dim), per_atom, per_atom, (*per_atom, dim), (*per_atom, dim)]
        for name, shape in zip(SupportSums._fields, shapes, strict=True):
            self.register_buffer(name, torch.zeros(shape))

    def add(self, sums: SupportSums) -> None:
        for kept, more in zip(self(), sums, strict=True):
            kept += more.detach()

    def forward(self) -> SupportSums:
        return SupportSums(*map(self.get_buffer, SupportSums._fields))
