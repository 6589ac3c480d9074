"""The multi-level multimodal matching module (ALF-Surg section 2.6)."""

from typing import NamedTuple

from jaxtyping import Bool, Float
from torch import Tensor, nn

from alf_surg.functional.gates import blend
from alf_surg.functional.matching import atomic_matching, class_matching, pool_atoms
from alf_surg.nn.fusion import Fused, Scale
from alf_surg.nn.gating import AtomMatchGate, LevelGate
from alf_surg.nn.prototypes import Prototypes


class Matched(NamedTuple):
    logits: Float[Tensor, "batch phases"]
    matches: Float[Tensor, "batch phases atoms"]
    gate3: Float[Tensor, "phases atoms"]
    gate4: Float[Tensor, "batch phases"]


class MultiLevelMatcher(nn.Module):
    """`logit_C = (gate4 atomic_C + (1 - gate4) cos(V_chunk, P_C)) / T`."""

    def __init__(self, gate3: nn.Module | None = None, gate4: nn.Module | None = None) -> None:
        super().__init__()
        self.gate3 = gate3 or AtomMatchGate()
        self.gate4 = gate4 or LevelGate()
        self.scale = Scale()

    def forward(
        self,
        query: Fused,
        prototypes: Prototypes,
        texts: Float[Tensor, "phases atoms dim"],
        mask: Bool[Tensor, "phases atoms"],
    ) -> Matched:
        """`query` holds a batch of chunks, each fused with every phase's atoms."""
        gate3 = self.gate3(prototypes.confidence)
        matches = atomic_matching(query.atoms, prototypes.atoms, texts, gate3)
        gate4 = self.gate4(query.presence, matches, prototypes.confidence, mask)
        atomic = pool_atoms(matches, query.presence, mask)
        whole = class_matching(query.chunks[:, 0], prototypes.classes)
        return Matched(self.scale() * blend(gate4, atomic, whole), matches, gate3, gate4)
