"""ALF-Surg: the modules of `alf_surg.nn`, wired together as in the paper's Figure 2."""

from typing import TYPE_CHECKING, Annotated

import torch
from einops import rearrange
from jaxtyping import Bool, Float, Int
from pydantic import BaseModel, Field
from torch import Tensor, nn

from alf_surg.functional.losses import mutual_exclusion_loss, video_text_loss, video_video_loss
from alf_surg.functional.prototypes import SupportSums, support_sums
from alf_surg.nn.fusion import AtomicFusion, Fused
from alf_surg.nn.gating import FixedGate, LevelGate
from alf_surg.nn.matching import MultiLevelMatcher
from alf_surg.nn.prototypes import PrototypeBuilder, SupportMemory
from alf_surg.stages import PhaseRecognitionOutput, Scorer

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig

GATES = ("gate1", "gate2", "gate3", "gate4")


class AtomicSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What the paper leaves open. An adapter stores its own."""

    rank: Annotated[int, Field(ge=1, le=1024)] | None = 16
    """Of what training adds to `W_q` and `W_v`. None is the whole matrix."""
    entropy_scale: float = 20.0
    """Gate 4 sees the entropy of the matches times this. That of bare cosines is always near its largest."""
    steps: int = 100
    learning_rate: float = 1e-4
    rate_factors: dict[str, float] = {
        **{"network.2.bias": 1000, "network": 100, "gate": 500},
        **{"cue_logits": 300, "scale": 100, "presence.weight": 100, "presence.bias": 100},
    }
    """By part of a name. The paper's rate suits the wide matrices, but a gate's few weights must move by units."""
    training_shots: Annotated[int, Field(ge=1)] = 64
    """At most this many of a phase are trained on. The prototypes take in all."""


DEFAULTS = AtomicSettings()


class AtomicScorer(Scorer):
    has_loss = True
    atom_texts: Float[Tensor, "phases atoms dim"]
    class_texts: Float[Tensor, "phases dim"]

    def __init__(self, config: "AlfSurgConfig", settings: AtomicSettings = DEFAULTS) -> None:
        super().__init__()
        self.config, self.settings, self.window = config, settings, config.chunk_frames
        self.texts = tuple(phase.actions for phase in config.get_procedure().phases) if config.has_text else ()
        self.atom_counts = list(map(len, self.texts)) or [1] * len(config.phases)
        phases, atoms, dim = len(self.atom_counts), max(self.atom_counts), config.dim
        gate1, gate2, gate3, gate4 = _fixed_gates(config)

        self.register_buffer("atom_texts", torch.zeros(phases, atoms, dim))
        self.register_buffer("class_texts", torch.zeros(phases, dim))
        attention, presence = config.has_text and config.use_attention, config.has_text and config.use_presence
        self.fusion = AtomicFusion(dim, attention=attention, presence=presence, rank=settings.rank)
        self.support = SupportMemory(phases, atoms, dim)
        self.prototypes = PrototypeBuilder(gate1, gate2)
        self.matcher = MultiLevelMatcher(gate3, gate4 or LevelGate(entropy_scale=settings.entropy_scale))

    @property
    def fitted(self) -> bool:
        return bool(self.support().shots.all())

    @property
    def atom_mask(self) -> Bool[Tensor, "phases atoms"]:
        counts = torch.tensor(self.atom_counts, device=self.atom_texts.device)
        return torch.arange(max(self.atom_counts), device=counts.device) < counts[:, None]

    def set_texts(self, classes: Float[Tensor, "phases dim"], atoms: Float[Tensor, "all_atoms dim"]) -> None:
        """Keep the embedded texts. `atoms` lists every phase's atomic actions, phase after phase."""
        self.class_texts.copy_(classes)
        self.atom_texts[self.atom_mask] = atoms.to(self.atom_texts)

    def summarize(
        self, shots: Float[Tensor, "phases shots frames dim"], mask: Bool[Tensor, "phases shots"] | None = None
    ) -> SupportSums:
        """Fuse each phase's shots with its own atoms, and sum over the shots."""
        if mask is None:
            mask = shots.new_ones(shots.shape[:2], dtype=torch.bool)
        texts = rearrange(self.atom_texts, "phases atoms dim -> phases 1 atoms dim")
        fused = self.fusion(shots.to(texts), texts)
        return support_sums(fused.chunks, fused.atoms, fused.attention, fused.presence, mask)

    def forward(
        self,
        frames: Float[Tensor, "batch frames dim"],
        labels: Int[Tensor, " batch"] | None = None,
        shots: Float[Tensor, "phases shots frames dim"] | None = None,
        shot_mask: Bool[Tensor, "phases shots"] | None = None,
        text_scale: Tensor | float = 20.0,
    ) -> PhaseRecognitionOutput:
        """Score chunks against an episode's `shots` or, without any, the fitted ones."""
        sums = self.support() if shots is None else self.summarize(shots, shot_mask)
        texts, mask = self.atom_texts, self.atom_mask
        prototypes = self.prototypes(sums, texts, mask)
        query = self.fusion(rearrange(frames.to(texts), "batch frames dim -> batch 1 frames dim"), texts)
        matched = self.matcher(query, prototypes, texts, mask)
        return PhaseRecognitionOutput(
            loss=None if labels is None else self._loss(query, matched.logits, labels, text_scale),
            logits=matched.logits,
            chunks=query.chunks[:, 0],
            prototypes=prototypes.classes,
            attention=query.attention,
            presence=query.presence,
            matches=matched.matches,
            gates=dict(zip(GATES, (prototypes.gate1, prototypes.gate2, matched.gate3, matched.gate4), strict=True)),
        )

    def _loss(self, query: Fused, logits: Tensor, labels: Tensor, text_scale: Tensor | float) -> Tensor:
        loss = self.config.video_video_weight * video_video_loss(logits, labels)
        if not self.config.has_text:
            return loss
        video_text = video_text_loss(query.chunks[:, 0], self.class_texts, labels, text_scale)
        own_attention = query.attention[torch.arange(len(labels), device=labels.device), labels]
        exclusion = mutual_exclusion_loss(own_attention, self.atom_mask[labels])
        return loss + self.config.video_text_weight * video_text + self.config.exclusion_weight * exclusion


def _fixed_gates(config: "AlfSurgConfig") -> list[nn.Module | None]:
    """A constant for each gate that the config fixes, and None for each that is learnt. A closed gate is a part off."""
    fixed = dict(config.fixed_gates) if config.has_text else {"gate1": 1, "gate2": 0, "gate3": 1, "gate4": 0}
    if not config.use_atomic_prototypes:
        fixed["gate2"] = 0
    if not config.use_atomic_matching:
        fixed["gate4"] = 0
    return [
        FixedGate(float(fixed[gate]), per_atom=gate in ("gate1", "gate3")) if gate in fixed else None for gate in GATES
    ]
