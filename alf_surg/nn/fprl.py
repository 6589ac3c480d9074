"""The modules that FPRL puts around an encoder to pre-train it: masking, the pixel decoder, completion, prediction."""

import copy
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import linear

from alf_surg.functional.fprl.context import attention_pool, contrastive_loss, follow
from alf_surg.functional.fprl.masking import Mask, choose_mask, fuse_saliency, teacher_prior
from alf_surg.functional.patches import sinusoid, take, to_patches

CROSS_ATTENTION_GAIN = 4


def transformer(width: int, heads: int, depth: int, dropout: float = 0.0) -> nn.Sequential:
    """Pre-norm blocks over `[batch, tokens, width]`, with dropout on the outputs of attention and MLP alone."""
    blocks = [
        nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", 1e-6, batch_first=True, norm_first=True)
        for _ in range(depth)
    ]
    for block in blocks:
        block.dropout1.p = block.dropout2.p = dropout
        for layer in (block.self_attn.out_proj, block.linear1, block.linear2):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return nn.Sequential(*blocks)


class PatchEmbedding(nn.Module):
    """One token a patch. The weights are a `Conv3d`'s, as in the released files, applied as one matrix product."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.size = size
        self.proj = nn.Conv3d(3, width, (1, size, size), stride=(1, size, size))

    def forward(self, pixels: Float[Tensor, "*batch 3 height width"]) -> Float[Tensor, "*batch patches dim"]:
        return linear(to_patches(pixels, self.size).flatten(-2), self.proj.weight.flatten(1), self.proj.bias)


class AdaptiveMasking(nn.Module):
    """TPAM. A small scorer reads each frame, and its map is fused with the teacher's by a share `alpha`.

    `sampling_loss` teaches the scorer, so in training the visible patches are drawn, unless `top_k` is set.
    """

    def __init__(
        self, patches: int, patch_size: int, width: int, heads: int, ratio: float, alpha: float, top_k: bool = False
    ) -> None:
        super().__init__()
        self.ratio, self.alpha, self.top_k = ratio, alpha, top_k
        self.patch_embed = PatchEmbedding(patch_size, width)
        self.pos_embed = nn.Parameter(torch.zeros(patches, width))
        self.block = transformer(width, heads, depth=1, dropout=0.1)
        self.logit = nn.Linear(width, 1, bias=False)  # a softmax would ignore a bias

    def forward(
        self, pixels: Float[Tensor, "batch frames 3 height width"], teacher: Float[Tensor, "batch frames patches dim"]
    ) -> Mask:
        tokens = self.patch_embed(pixels).flatten(0, 1) + self.pos_embed
        logits = self.logit(self.block(tokens)).reshape(teacher.shape[:-1])
        saliency = fuse_saliency(teacher_prior(teacher), logits, self.alpha)
        return choose_mask(saliency, self.ratio, sample=self.training and not self.top_k)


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


class PixelDecoder(nn.Module):
    def __init__(self, encoder_width: int, width: int, heads: int, depth: int, patch_size: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(encoder_width, width, bias=False)
        self.mask_token = nn.Parameter(nn.init.trunc_normal_(torch.empty(width), std=0.02))
        self.blocks = transformer(width, heads, depth)
        self.head = nn.Sequential(nn.LayerNorm(width, eps=1e-6), nn.Linear(width, 3 * patch_size**2))

    def forward(
        self, visible: Float[Tensor, "batch frames visible dim"], mask: Mask
    ) -> Float[Tensor, "batch frames masked values"]:
        batch, frames, patches = mask.saliency.shape
        table = sinusoid(0, frames * patches, len(self.mask_token)).to(self.mask_token)
        places = table.unflatten(0, (frames, patches)).expand(batch, -1, -1, -1)
        known, wanted = self.narrow(visible) + take(places, mask.visible), self.mask_token + take(places, mask.masked)
        decoded = self.blocks(torch.cat([known, wanted], dim=2).flatten(1, 2)).unflatten(1, (frames, patches))
        return self.head(decoded[:, :, visible.shape[2] :])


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
