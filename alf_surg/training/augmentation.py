"""The ways in which two operations' pictures differ without the phase differing."""

import math

import torch
import torch.nn.functional as F
from jaxtyping import Float, UInt8
from torch import Tensor


def jittered(views: UInt8[Tensor, "batch height width 3"]) -> Float[Tensor, "batch height width 3"]:
    """Each picture turned, zoomed and shifted as by another scope, and tinted as by another camera. Still 0 to 255."""

    def within(reach: float, *shape: int) -> Tensor:
        return (reach * (2 * torch.rand(len(views), *shape) - 1)).to(views.device)

    angle, zoom = within(math.radians(20)), (within(0.2) - 0.1).exp()
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], -1).view(-1, 2, 2)
    pixels = views.permute(0, 3, 1, 2) / 255
    grid = F.affine_grid(torch.cat([zoom[:, None, None] * turn, within(0.12, 2, 1)], -1), [*pixels.shape], False)
    pixels = F.grid_sample(pixels, grid, padding_mode="reflection", align_corners=False)
    pixels = pixels.mean(1, keepdim=True).lerp(pixels, 1 + within(0.3, 1, 1, 1))
    pixels = (pixels * (within(0.25, 1, 1, 1) + within(0.12, 3, 1, 1)).exp()).clamp(0, 1)
    return 255 * pixels.pow(within(0.3, 1, 1, 1).exp()).permute(0, 2, 3, 1)
