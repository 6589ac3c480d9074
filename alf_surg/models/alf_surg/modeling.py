"""ALF-Surg: the modules of `alf_surg.nn`, wired together as in the paper's Figure 2."""

from dataclasses import dataclass

import torch
from einops import rearrange
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForVideoClassification
from transformers.utils import ModelOutput

from alf_surg.core.errors import AlfSurgError
from alf_surg.functional.losses import mutual_exclusion_loss, video_text_loss, video_video_loss
from alf_surg.functional.prototypes import SupportSums, support_sums
from alf_surg.models.alf_surg.configuration import GATES, AlfSurgConfig
from alf_surg.models.alf_surg.storage import AlfSurgPreTrainedModel
from alf_surg.nn.fusion import AtomicFusion, Fused, Scale
from alf_surg.nn.gating import FixedGate
from alf_surg.nn.matching import MultiLevelMatcher
from alf_surg.nn.prototypes import PrototypeBuilder, SupportMemory
from alf_surg.nn.site import SiteMemory


@dataclass
class PhaseRecognitionOutput(ModelOutput):
    """All but `loss` and `logits` come with `output_details=True`. Entries for padding atoms mean nothing."""

    loss: Float[Tensor, ""] | None = None
    logits: Float[Tensor, "batch phases"] | None = None
    chunks: Float[Tensor, "batch dim"] | None = None
    prototypes: Float[Tensor, "phases dim"] | None = None
    attention: Float[Tensor, "batch phases atoms frames"] | None = None
    presence: Float[Tensor, "batch phases atoms"] | None = None
    matches: Float[Tensor, "batch phases atoms"] | None = None
    gates: dict[str, Tensor] | None = None


class AlfSurgForPhaseRecognition(AlfSurgPreTrainedModel):
    """One site's adapter. It reads frame embeddings; the backbone that makes them is pinned in its config."""

    main_input_name = "frames"
    atom_texts: Float[Tensor, "phases atoms dim"]
    class_texts: Float[Tensor, "phases dim"]

    def __init__(self, config: AlfSurgConfig) -> None:
        super().__init__(config)
        self.atom_counts = [len(phase.actions) if config.has_text else 1 for phase in config.get_procedure().phases]
        phases, atoms, dim = len(self.atom_counts), max(self.atom_counts), config.dim
        gate1, gate2, gate3, gate4 = _fixed_gates(config)

        self.register_buffer("atom_texts", torch.zeros(phases, atoms, dim))
        self.register_buffer("class_texts", torch.zeros(phases, dim))
        self.fusion = AtomicFusion(
            dim, attention=config.has_text and config.use_attention, presence=config.has_text and config.use_presence
        )
        self.support = SupportMemory(phases, atoms, dim)
        self.prototypes = PrototypeBuilder(gate1, gate2)
        self.matcher = MultiLevelMatcher(gate3, gate4)
        self.text_scale = Scale()
        self.workflow = SiteMemory(phases, dim) if config.method == "workflow" else None
        self.post_init()

    @property
    def atom_mask(self) -> Bool[Tensor, "phases atoms"]:
        counts = torch.tensor(self.atom_counts, device=self.device)
        return torch.arange(max(self.atom_counts), device=self.device) < counts[:, None]

    def set_texts(self, classes: Float[Tensor, "phases dim"], atoms: Float[Tensor, "all_atoms dim"]) -> None:
        """Keep the embedded texts. `atoms` lists every phase's atomic actions, phase after phase."""
        self.class_texts.copy_(classes)
        self.atom_texts[self.atom_mask] = atoms.to(self.atom_texts)

    def summarise(
        self, shots: Float[Tensor, "phases shots frames dim"], mask: Bool[Tensor, "phases shots"] | None = None
    ) -> SupportSums:
        """Fuse each phase's shots with its own atoms, and sum over the shots."""
        if mask is None:
            mask = shots.new_ones(shots.shape[:2], dtype=torch.bool)
        texts = rearrange(self.atom_texts, "phases atoms dim -> phases 1 atoms dim")
        fused = self.fusion(shots, texts)
        return support_sums(fused.chunks, fused.atoms, fused.attention, fused.presence, mask)

    def require_fitted(self) -> None:
        if not self.support().shots.all() or (self.workflow and not self.workflow.get_buffer("seconds")):
            raise AlfSurgError("This adapter has not been fitted, so it cannot predict. Make one with `fit`.")

    def forward(
        self,
        frames: Float[Tensor, "batch frames dim"],
        labels: Int[Tensor, " batch"] | None = None,
        shots: Float[Tensor, "phases shots frames dim"] | None = None,
        shot_mask: Bool[Tensor, "phases shots"] | None = None,
        output_details: bool = False,
    ) -> PhaseRecognitionOutput:
        """Score chunks of unit frame embeddings against an episode's `shots` or, without any, the fitted ones."""
        if frames.shape[-1] != self.config.dim:
            raise AlfSurgError(
                f"These embeddings have {frames.shape[-1]} dimensions, "
                f"but the adapter was fitted on the {self.config.dim} of {self.config.pin}."
            )
        if shots is None:
            self.require_fitted()
        sums = self.support() if shots is None else self.summarise(shots, shot_mask)
        texts, mask = self.atom_texts, self.atom_mask

        prototypes = self.prototypes(sums, texts, mask)
        query = self.fusion(rearrange(frames, "batch frames dim -> batch 1 frames dim"), texts)
        matched = self.matcher(query, prototypes, texts, mask)

        loss = None if labels is None else self._loss(query, matched.logits, labels)
        if not output_details:
            return PhaseRecognitionOutput(loss=loss, logits=matched.logits)
        return PhaseRecognitionOutput(
            loss=loss,
            logits=matched.logits,
            chunks=query.chunks[:, 0],
            prototypes=prototypes.classes,
            attention=query.attention,
            presence=query.presence,
            matches=matched.matches,
            gates=dict(zip(GATES, (prototypes.gate1, prototypes.gate2, matched.gate3, matched.gate4), strict=True)),
        )

    def _loss(self, query: Fused, logits: Tensor, labels: Tensor) -> Tensor:
        loss = self.config.video_video_weight * video_video_loss(logits, labels)
        if not self.config.has_text:
            return loss
        video_text = video_text_loss(query.chunks[:, 0], self.class_texts, labels, self.text_scale())
        own_attention = query.attention[torch.arange(len(labels), device=labels.device), labels]
        exclusion = mutual_exclusion_loss(own_attention, self.atom_mask[labels])
        return loss + self.config.video_text_weight * video_text + self.config.exclusion_weight * exclusion


def _fixed_gates(config: AlfSurgConfig) -> list[nn.Module | None]:
    """A constant for each gate that the config fixes, and None for each that is learnt. A closed gate is a part off."""
    fixed = dict(config.fixed_gates) if config.has_text else {"gate1": 1, "gate2": 0, "gate3": 1, "gate4": 0}
    if not config.use_atomic_prototypes:
        fixed["gate2"] = 0
    if not config.use_atomic_matching:
        fixed["gate4"] = 0
    return [
        FixedGate(float(fixed[gate]), per_atom=gate in ("gate1", "gate3")) if gate in fixed else None for gate in GATES
    ]


AutoConfig.register(AlfSurgConfig.model_type, AlfSurgConfig, exist_ok=True)
AutoModel.register(AlfSurgConfig, AlfSurgForPhaseRecognition, exist_ok=True)
AutoModelForVideoClassification.register(AlfSurgConfig, AlfSurgForPhaseRecognition, exist_ok=True)
