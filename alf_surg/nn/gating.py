"""The four gates' parameters (ALF-Surg Figure 3)."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from alf_surg.functional.gates import atom_match_gate, level_gate, prototype_gate, text_fallback_gate


class _LinearGate(nn.Module):
    start: tuple[float, float]

    def __init__(self) -> None:
        super().__init__()
        self.slope = nn.Parameter(torch.empty(()))
        self.bias = nn.Parameter(torch.empty(()))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.constant_(self.slope, self.start[0])
        nn.init.constant_(self.bias, self.start[1])


class _Layer(nn.Linear):
    def __init__(self, inputs: int, outputs: int, spread: float, start: float) -> None:
        self.spread, self.start = spread, start
        super().__init__(inputs, outputs)

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.spread)
        nn.init.normal_(self.bias, self.start, self.spread / 2)


class _NetworkGate(nn.Module):
    """Its first layer is steep, since the cues vary by tenths. It starts as a constant, with `start` for its logit."""

    start = 0.0

    def __init__(self, hidden: int = 16) -> None:
        super().__init__()
        self.network = nn.Sequential(_Layer(3, hidden, 2.0, 0.0), nn.ReLU(), _Layer(hidden, 1, 0.0, self.start))


class TextFallbackGate(_LinearGate):
    """gate1: an atom that the shots barely show falls back on its text."""

    start = (5.0, -2.5)

    def forward(self, presence: Float[Tensor, "phases atoms"]) -> Float[Tensor, "phases atoms"]:
        return text_fallback_gate(presence, self.slope, self.bias)


class PrototypeGate(_NetworkGate):
    """gate2: how much of a class prototype comes from its atoms."""

    start = -2.0

    def forward(
        self, presence: Float[Tensor, "phases atoms"], mask: Bool[Tensor, "phases atoms"]
    ) -> Float[Tensor, " phases"]:
        return prototype_gate(presence, mask, self.network)


class AtomMatchGate(_LinearGate):
    """gate3: an atom with weak support is matched by its text."""

    start = (5.0, 0.0)

    def forward(self, confidence: Float[Tensor, "phases atoms"]) -> Float[Tensor, "phases atoms"]:
        return atom_match_gate(confidence, self.slope, self.bias)


class LevelGate(_NetworkGate):
    """gate4: how much of a logit comes from the atomic level."""

    def __init__(self, hidden: int = 16, entropy_scale: float = 20.0) -> None:
        super().__init__(hidden)
        self.entropy_scale = entropy_scale

    def forward(
        self,
        presence: Float[Tensor, "batch phases atoms"],
        matches: Float[Tensor, "batch phases atoms"],
        confidence: Float[Tensor, "phases atoms"],
        mask: Bool[Tensor, "phases atoms"],
    ) -> Float[Tensor, "batch phases"]:
        return level_gate(presence, matches, confidence, mask, self.network, self.entropy_scale)


class FixedGate(nn.Module):
    """Stands in for any gate with a constant. `per_atom` is true for gates 1 and 3."""

    def __init__(self, value: float, *, per_atom: bool) -> None:
        super().__init__()
        self.value = value
        self.per_atom = per_atom

    def forward(self, cue: Float[Tensor, "... atoms"], *_: Tensor) -> Tensor:
        return cue.new_full(cue.shape if self.per_atom else cue.shape[:-1], self.value)
