"""FPRL's objective: the modules of `nn.fprl`, wired around the student."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alf_surg.functional.fprl.context import agreement_loss, alignment_loss
from alf_surg.functional.fprl.masking import Mask, hide, sampling_loss
from alf_surg.functional.fprl.reconstruction import reconstruction_errors
from alf_surg.functional.patches import Pixels, Tokens, take, to_patches
from alf_surg.nn.fprl import AdaptiveMasking, FeatureCompletion, PixelDecoder, RandomMasking, TemporalPrediction

if TYPE_CHECKING:
    from alf_surg.fprl.encoders import EndoMambaModel


@dataclass(frozen=True)
class Objective:
    """The settings of the objective. The defaults are the published ones."""

    adaptive_masking: bool = True
    top_k: bool = False
    """Show the most salient patches in training too, as the paper says. Its code draws them."""
    mask_ratio: float = 0.9
    alpha: float = 0.05
    """The teacher's share of the saliency."""
    scorer_width: int = 384
    scorer_heads: int = 8
    decoder_width: int = 192
    decoder_heads: int = 3
    decoder_depth: int = 4
    completion_heads: int = 16
    completion_depth: int = 1
    head_width: int = 4096
    head_out: int = 128
    temperature: float = 1.0
    momentum: float = 0.996

    # The weight of each term. `past`, `future` and `agreement` together are the paper's `0.8 L_Align`.
    reconstruction: float = 1.0
    past: float = 0.8
    future: float = 0.8
    agreement: float = 20.0
    contrast: float = 1.0
    sampling: float = 1e-4
    visible: float = 0.0
    """Aligning the visible tokens with the teacher: in the released code, and not in the paper."""


class Focus(NamedTuple):
    """What the student makes of the current view alone."""

    mask: Mask
    visible: Float[Tensor, "batch frames visible dim"]
    painted: Float[Tensor, "batch frames masked values"]


class PreTrainingOutput(NamedTuple):
    loss: Float[Tensor, ""]
    terms: dict[str, Float[Tensor, ""]]
    """Before weighting, under the names of their weights."""


class FprlForPreTraining(nn.Module):
    """The student with every head that pre-training needs. The frozen teacher stays outside."""

    def __init__(self, encoder: "EndoMambaModel", objective: Objective, teacher_width: int) -> None:
        super().__init__()
        self.encoder, self.objective = encoder, objective
        width, patch_size = encoder.config.hidden_size, encoder.config.patch_size
        scorer = encoder.config.grid**2, patch_size, objective.scorer_width, objective.scorer_heads
        self.masking = (
            AdaptiveMasking(*scorer, objective.mask_ratio, objective.alpha, objective.top_k)
            if objective.adaptive_masking
            else RandomMasking(objective.mask_ratio)
        )
        self.mask_token = nn.Parameter(nn.init.trunc_normal_(torch.empty(width), std=0.02))
        self.decoder = PixelDecoder(
            width, objective.decoder_width, objective.decoder_heads, objective.decoder_depth, patch_size
        )
        self.completion = FeatureCompletion(width, objective.completion_heads, objective.completion_depth)
        self.prediction = TemporalPrediction(
            width, objective.head_width, objective.head_out, objective.temperature, objective.momentum
        )
        self.to_teacher = nn.Identity() if width == teacher_width else nn.Linear(width, teacher_width)

    def forward(self, past: Pixels, current: Pixels, future: Pixels, teacher: Tokens) -> PreTrainingOutput:
        """`teacher` holds the teacher's tokens of the current view, on the student's grid."""
        patches = self.encoder.patch_embed(current)
        mask, visible, painted = self.focus(current, patches, teacher)
        errors = reconstruction_errors(painted, self.masked_pixels(current, mask))
        terms = {
            "reconstruction": errors.mean(),
            "sampling": sampling_loss(mask, errors),
            "visible": alignment_loss(self.to_teacher(visible), take(teacher, mask.visible)),
        }
        queries = self._encode(self.encoder.place(hide(patches, mask, self.mask_token), current))
        terms |= self.perceive(queries, visible, mask, teacher, past, future)
        # A term of weight zero still counts, so that every parameter has a gradient, as DDP requires.
        loss = torch.stack([getattr(self.objective, name) * term for name, term in terms.items()]).sum()
        return PreTrainingOutput(loss, terms)

    def focus(self, current: Pixels, patches: Tokens, teacher: Tokens) -> Focus:
        """Static semantic focusing: choose the visible patches, encode those alone, and paint the others."""
        mask = self.masking(current, teacher)
        visible = self._encode(take(self.encoder.place(patches, current), mask.visible))
        return Focus(mask, visible, self.decoder(visible, mask))

    def perceive(
        self, queries: Tokens, visible: Tokens, mask: Mask, teacher: Tokens, past: Pixels, future: Pixels
    ) -> dict[str, Tensor]:
        """Contextual semantic perception: complete the masked tokens from each other view, and predict its summary."""
        with torch.no_grad():
            views = [self.encoder(view).last_hidden_state.flatten(1, 2) for view in (past, future)]
        completions = [self.completion(queries.flatten(1, 2), view) for view in views]
        from_past, from_future = (take(done.tokens.reshape(queries.shape), mask.masked) for done in completions)
        targets = take(teacher, mask.masked)
        return {
            "past": alignment_loss(self.to_teacher(from_past), targets),
            "future": alignment_loss(self.to_teacher(from_future), targets),
            "agreement": agreement_loss(from_past, from_future),
            "contrast": self.prediction(visible.flatten(1, 2), views, [done.attention for done in completions]),
        }

    def masked_pixels(self, current: Pixels, mask: Mask) -> Float[Tensor, "batch frames masked 3 area"]:
        patches = to_patches(current, self.encoder.config.patch_size)
        return take(patches.flatten(-2), mask.masked).unflatten(-1, (3, -1))

    def _encode(self, tokens: Tokens) -> Tokens:
        return self.encoder.encode(tokens)["last_hidden_state"]
