"""The decoder that paints masked patches from the visible ones."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from alf_surg.functional.fprl.masking import Mask
from alf_surg.functional.patches import sinusoid, take
from alf_surg.nn.fprl.transformer import transformer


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
