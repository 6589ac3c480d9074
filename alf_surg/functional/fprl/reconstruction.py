"""Pixel reconstruction of masked patches."""

from einops import rearrange
from jaxtyping import Float
from torch import Tensor


def pixel_targets(patches: Float[Tensor, "*batch 3 area"]) -> Float[Tensor, "*batch values"]:
    """Each colour of each patch at zero mean and unit spread, so that texture counts and lighting does not."""
    centered = patches - patches.mean(-1, keepdim=True)
    spread = centered.norm(dim=-1, keepdim=True) / (patches.shape[-1] - 1) ** 0.5
    return rearrange(centered / (spread + 1e-6), "... rgb area -> ... (area rgb)")


def restore_pixels(
    predicted: Float[Tensor, "*batch values"], patches: Float[Tensor, "*batch 3 area"]
) -> Float[Tensor, "*batch 3 area"]:
    """Undo `pixel_targets` for display, borrowing the mean and spread of the true patches."""
    standard = rearrange(predicted, "... (area rgb) -> ... rgb area", rgb=3)
    return standard * patches.std(-1, keepdim=True) + patches.mean(-1, keepdim=True)


def reconstruction_errors(
    predicted: Float[Tensor, "*batch values"], patches: Float[Tensor, "*batch 3 area"]
) -> Float[Tensor, "*batch"]:
    """Each patch's mean squared error. Their mean is `L_Rec`."""
    return (predicted.float() - pixel_targets(patches)).square().mean(-1)
