"""Pictures as tokens: cutting, picking, placing and resampling them."""

import math

import torch
from einops import rearrange
from jaxtyping import Float, Int, UInt8
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

Pixels = Float[Tensor, "batch frames 3 height width"]
"""Normalised by `normalise`. At another size than the config's, positions are interpolated."""
Tokens = Float[Tensor, "batch frames tokens dim"]


def normalise(
    pictures: UInt8[Tensor, "*batch 3 height width"],
    mean: tuple[float, ...] = IMAGENET_MEAN,
    std: tuple[float, ...] = IMAGENET_STD,
) -> Float[Tensor, "*batch 3 height width"]:
    """RGB bytes as an encoder's `pixel_values`."""
    center, spread = 255 * torch.tensor([mean, std], device=pictures.device)[..., None, None]
    return pictures.float().sub_(center).div_(spread)


def to_patches(pictures: Float[Tensor, "*batch 3 height width"], size: int) -> Float[Tensor, "*batch patches 3 area"]:
    """Square patches in reading order."""
    return rearrange(pictures, "... rgb (rows y) (columns x) -> ... (rows columns) rgb (y x)", y=size, x=size)


def from_patches(patches: Float[Tensor, "*batch patches 3 area"]) -> Float[Tensor, "*batch 3 height width"]:
    """The square pictures that `to_patches` cut."""
    rows, size = math.isqrt(patches.shape[-3]), math.isqrt(patches.shape[-1])
    return rearrange(patches, "... (rows columns) rgb (y x) -> ... rgb (rows y) (columns x)", rows=rows, y=size)


def to_map(tokens: Float[Tensor, "batch patches dim"]) -> Float[Tensor, "batch dim rows rows"]:
    """The tokens of a square picture, laid out for convolutions."""
    return rearrange(tokens, "batch (rows columns) dim -> batch dim rows columns", rows=math.isqrt(tokens.shape[1]))


def take(
    tokens: Float[Tensor, "*batch patches dim"], index: Int[Tensor, "*batch kept"]
) -> Float[Tensor, "*batch kept dim"]:
    return tokens.gather(-2, index[..., None].expand(*index.shape, tokens.shape[-1]))


def resize_grid(
    tokens: Float[Tensor, "batch patches dim"], rows: int, columns: int
) -> Float[Tensor, "batch cells dim"]:
    """A square grid of tokens, interpolated to another grid."""
    if rows == columns == math.isqrt(tokens.shape[1]):
        return tokens
    return interpolate(to_map(tokens), (rows, columns), mode="bicubic").flatten(2).mT


def crop(
    pictures: UInt8[Tensor, "batch frames 3 height width"], boxes: Float[Tensor, "batch 4"], size: int
) -> UInt8[Tensor, "batch frames 3 size size"]:
    """What lies inside each clip's box, which is left, top, right and bottom in 0..1."""
    return _resample(pictures.flatten(1, 2).float(), boxes, size).unflatten(1, (-1, 3)).round_().byte()


def crop_grid(
    tokens: Float[Tensor, "batch patches dim"], boxes: Float[Tensor, "batch 4"], rows: int
) -> Float[Tensor, "batch cells dim"]:
    """`crop` for a square grid of tokens."""
    return _resample(to_map(tokens), boxes, rows).flatten(2).mT


def _resample(maps: Tensor, boxes: Tensor, size: int) -> Tensor:
    centers = (torch.arange(size, device=boxes.device) + 0.5) / size
    cells = torch.stack(torch.meshgrid(centers, centers, indexing="xy"), dim=-1)
    points = torch.lerp(boxes[:, None, None, :2], boxes[:, None, None, 2:], cells)
    return grid_sample(maps, 2 * points - 1, padding_mode="border", align_corners=False)


def sinusoid(first: int, count: int, dim: int) -> Float[Tensor, "count dim"]:
    """The Transformer's position code. Its angles are fp64, so it stays exact after days of frames."""
    positions = torch.arange(first, first + count, dtype=torch.float64, device="cpu")
    angles = positions[:, None] / 10_000 ** (torch.arange(0, dim, 2, dtype=torch.float64, device="cpu") / dim)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1).float()
