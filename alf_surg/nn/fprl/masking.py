"""Modules that choose the visible patches."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alf_surg.functional.fprl.masking import Mask, choose_mask, fuse_saliency, teacher_prior
from alf_surg.nn.fprl.transformer import transformer
from alf_surg.nn.patches import PatchEmbedding


class AdaptiveMasking(nn.Module):
    """TPAM. A small scorer reads each frame, and its map is fused with the teacher's by a share `alpha`.

    Top-K passes no gradient, so in training the visible patches are drawn, and `sampling_loss` teaches the scorer.
    """

    def __init__(self, patches: int, patch_size: int, width: int, heads: int, ratio: float, alpha: float) -> None:
        super().__init__()
        self.ratio, self.alpha = ratio, alpha
        self.patch_embed = PatchEmbedding(patch_size, width)
        self.pos_embed = nn.Parameter(torch.zeros(patches, width))
        self.block = transformer(width, heads, depth=1, dropout=0.1)
        self.logit = nn.Linear(width, 1, bias=False)  # a softmax would ignore a bias

    def forward(
        self, pixels: Float[Tensor, "batch frames 3 height width"], teacher: Float[Tensor, "batch frames patches dim"]
    ) -> Mask:
        tokens = self.patch_embed(pixels).flatten(0, 1) + self.pos_embed
        logits = self.logit(self.block(tokens)).reshape(teacher.shape[:-1])
        return choose_mask(fuse_saliency(teacher_prior(teacher), logits, self.alpha), self.ratio, sample=self.training)


class RandomMasking(nn.Module):
    """The baseline: every patch is as likely to be visible as any other."""

    def __init__(self, ratio: float) -> None:
        super().__init__()
        self.ratio = ratio

    def forward(
        self, pixels: Float[Tensor, "batch frames 3 height width"], teacher: Float[Tensor, "batch frames patches dim"]
    ) -> Mask:
        even = torch.full(teacher.shape[:-1], 1 / teacher.shape[-2], device=pixels.device)
        return choose_mask(even, self.ratio, sample=True)
