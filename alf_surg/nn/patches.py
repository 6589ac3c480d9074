"""The first layer of a video encoder."""

from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import linear

from alf_surg.functional.patches import to_patches


class PatchEmbedding(nn.Module):
    """One token a patch. The weights are a `Conv3d`'s, as in the released files, applied as one matrix product."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.size = size
        self.proj = nn.Conv3d(3, width, (1, size, size), stride=(1, size, size))

    def forward(self, pixels: Float[Tensor, "*batch 3 height width"]) -> Float[Tensor, "*batch patches dim"]:
        return linear(to_patches(pixels, self.size).flatten(-2), self.proj.weight.flatten(1), self.proj.bias)
