"""Boxes for FCOS detection. A box is left, top, right and bottom, as shares of the picture."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

BACKGROUND = -1
"""The label of a point that no box claims, and of a box that only pads a batch."""
CENTRE_RADIUS = 1.5
REACH = (4, 8)
"""A level takes the boxes whose farthest side is this many of its strides away."""


class Points(NamedTuple):
    """The cells of all levels of a pyramid, finest first."""

    centres: Float[Tensor, "points 2"]
    strides: Float[Tensor, " points"]

    @classmethod
    def of(cls, sides: list[int], device: torch.device) -> "Points":
        lines = [(torch.arange(side, device=device) + 0.5) / side for side in sides]
        centres = torch.cat([torch.cartesian_prod(line, line).flip(-1) for line in lines])
        return cls(centres, torch.cat([torch.full((side**2,), 1 / side, device=device) for side in sides]))


def overlap(
    first: Float[Tensor, "*#pairs 4"], second: Float[Tensor, "*#pairs 4"], *, generalised: bool = False
) -> Float[Tensor, "*pairs"]:
    """IoU or, less the share of their hull that neither covers, GIoU."""
    shared = _area(first[..., :2].maximum(second[..., :2]), first[..., 2:].minimum(second[..., 2:]))
    union = (_area(*first.chunk(2, -1)) + _area(*second.chunk(2, -1)) - shared).clamp_min(1e-9)
    if not generalised:
        return shared / union
    hull = _area(first[..., :2].minimum(second[..., :2]), first[..., 2:].maximum(second[..., 2:]))
    return shared / union - 1 + union / hull.clamp_min(1e-9)


def assign(
    points: Points, boxes: Float[Tensor, "batch boxes 4"], labels: Int[Tensor, "batch boxes"]
) -> tuple[Float[Tensor, "batch points 4"], Int[Tensor, "batch points"]]:
    """Give each point the smallest box that holds it near its centre and suits its level."""
    centres, strides, candidates = points.centres[:, None], points.strides[:, None], boxes[:, None]
    sides = _sides(centres, candidates)
    reach = sides.amax(-1) / strides
    suits = ((reach > REACH[0]) | (strides == strides.min())) & ((reach <= REACH[1]) | (strides == strides.max()))
    off_centre = (centres - (candidates[..., :2] + candidates[..., 2:]) / 2).abs().amax(-1) / strides
    claims = (sides.amin(-1) > 0) & suits & (off_centre <= CENTRE_RADIUS) & (labels[:, None] != BACKGROUND)
    chosen = torch.where(claims, _area(*candidates.chunk(2, -1)), torch.inf).argmin(-1)
    assigned = boxes.gather(1, chosen[..., None].expand(-1, -1, 4))
    return assigned, torch.where(claims.any(-1), labels.gather(1, chosen), BACKGROUND)


def centredness(centres: Float[Tensor, "points 2"], boxes: Float[Tensor, "points 4"]) -> Float[Tensor, " points"]:
    """1 at the middle of a box, falling to 0 at its edge."""
    before, after = _sides(centres, boxes).chunk(2, -1)
    return (before.minimum(after) / before.maximum(after)).prod(-1).sqrt()


def focal_loss(logits: Float[Tensor, "*points classes"], labels: Int[Tensor, "*points"]) -> Float[Tensor, ""]:
    """Summed, with alpha 0.25 and gamma 2."""
    truth = one_hot(labels - BACKGROUND, logits.shape[-1] + 1)[..., 1:].to(logits)
    entropy = binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return ((0.75 - 0.5 * truth) * (truth - logits.sigmoid()).square() * entropy).sum()


def suppress(
    boxes: Float[Tensor, "boxes 4"], scores: Float[Tensor, " boxes"], labels: Int[Tensor, " boxes"], iou: float
) -> Int[Tensor, " kept"]:
    """Non-maximum suppression within each class: the boxes that are left, best first."""
    rivals = (overlap(boxes[:, None], boxes[None]) > iou) & (labels[:, None] == labels[None])
    left, kept = scores.argsort(descending=True), []
    while len(left):
        kept.append(int(left[0]))
        left = left[1:][~rivals[left[0], left[1:]]]
    return torch.tensor(kept, dtype=torch.long, device=boxes.device)


def _area(low: Tensor, high: Tensor) -> Tensor:
    return (high - low).clamp_min(0).prod(-1)


def _sides(centres: Tensor, boxes: Tensor) -> Tensor:
    return torch.cat([centres - boxes[..., :2], boxes[..., 2:] - centres], dim=-1)
