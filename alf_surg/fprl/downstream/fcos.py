"""An FCOS detector (Tian et al. 2019) on one map of tokens.

A box is left, top, right and bottom, as shares of the picture."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool2d, one_hot, softplus

from alf_surg.functional.patches import to_map

BACKGROUND = -1
"""The label of a point that no box claims, and of a box that only pads a batch."""
CENTER_RADIUS = 1.5
REACH = (4, 8)
"""A level takes the boxes whose farthest side is this many of its strides away."""
COARSER_LEVELS = 3
TOWER_DEPTH = 4
SCORE_FLOOR, CANDIDATES, SUPPRESSION_IOU = 0.05, 300, 0.6


class Points(NamedTuple):
    """The cells of all levels of a pyramid, finest first."""

    centers: Float[Tensor, "points 2"]
    strides: Float[Tensor, " points"]

    @classmethod
    def of(cls, sides: list[int], device: torch.device) -> "Points":
        lines = [(torch.arange(side, device=device) + 0.5) / side for side in sides]
        centers = torch.cat([torch.cartesian_prod(line, line).flip(-1) for line in lines])
        return cls(centers, torch.cat([torch.full((side**2,), 1 / side, device=device) for side in sides]))


def overlap(
    first: Float[Tensor, "*#pairs 4"], second: Float[Tensor, "*#pairs 4"], *, generalized: bool = False
) -> Float[Tensor, "*pairs"]:
    """IoU or, less the share of their hull that neither covers, GIoU."""
    shared = _area(first[..., :2].maximum(second[..., :2]), first[..., 2:].minimum(second[..., 2:]))
    union = (_area(*first.chunk(2, -1)) + _area(*second.chunk(2, -1)) - shared).clamp_min(1e-9)
    if not generalized:
        return shared / union
    hull = _area(first[..., :2].minimum(second[..., :2]), first[..., 2:].maximum(second[..., 2:]))
    return shared / union - 1 + union / hull.clamp_min(1e-9)


def assign(
    points: Points, boxes: Float[Tensor, "batch boxes 4"], labels: Int[Tensor, "batch boxes"]
) -> tuple[Float[Tensor, "batch points 4"], Int[Tensor, "batch points"]]:
    """Give each point the smallest box that holds it near its centre and suits its level."""
    centers, strides, candidates = points.centers[:, None], points.strides[:, None], boxes[:, None]
    sides = _sides(centers, candidates)
    reach = sides.amax(-1) / strides
    suits = ((reach > REACH[0]) | (strides == strides.min())) & ((reach <= REACH[1]) | (strides == strides.max()))
    off_center = (centers - (candidates[..., :2] + candidates[..., 2:]) / 2).abs().amax(-1) / strides
    claims = (sides.amin(-1) > 0) & suits & (off_center <= CENTER_RADIUS) & (labels[:, None] != BACKGROUND)
    chosen = torch.where(claims, _area(*candidates.chunk(2, -1)), torch.inf).argmin(-1)
    assigned = boxes.gather(1, chosen[..., None].expand(-1, -1, 4))
    return assigned, torch.where(claims.any(-1), labels.gather(1, chosen), BACKGROUND)


def centerness(centers: Float[Tensor, "points 2"], boxes: Float[Tensor, "points 4"]) -> Float[Tensor, " points"]:
    """1 at the middle of a box, falling to 0 at its edge."""
    before, after = _sides(centers, boxes).chunk(2, -1)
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


def _sides(centers: Tensor, boxes: Tensor) -> Tensor:
    return torch.cat([centers - boxes[..., :2], boxes[..., 2:] - centers], dim=-1)


class Detections(NamedTuple):
    """In one picture, best first."""

    boxes: Float[Tensor, "boxes 4"]
    scores: Float[Tensor, " boxes"]
    labels: Int[Tensor, " boxes"]


class Proposals(NamedTuple):
    """One box from each point of the pyramid."""

    points: Points
    boxes: Float[Tensor, "batch points 4"]
    logits: Float[Tensor, "batch points classes"]
    centered: Float[Tensor, "batch points"]

    def loss(self, boxes: Float[Tensor, "batch boxes 4"], labels: Int[Tensor, "batch boxes"]) -> Float[Tensor, ""]:
        wanted, classes = assign(self.points, boxes, labels)
        hit = classes != BACKGROUND
        weights = centerness(self.points.centers.expand(len(boxes), -1, -1)[hit], wanted[hit])
        misfit = 1 - overlap(self.boxes[hit], wanted[hit], generalized=True)
        centering = binary_cross_entropy_with_logits(self.centered[hit], weights, reduction="sum")
        placing = (weights * misfit).sum() / weights.sum().clamp_min(1e-6)
        return (focal_loss(self.logits, classes) + centering) / hit.sum().clamp_min(1) + placing

    def detections(self) -> list[Detections]:
        chances = (self.logits.sigmoid() * self.centered.sigmoid()[..., None]).sqrt()
        return [_best(boxes, *chance.max(-1)) for boxes, chance in zip(self.boxes.clamp(0, 1), chances, strict=True)]


class DetectionHead(nn.Module):
    def __init__(self, encoder_width: int, width: int, classes: int) -> None:
        super().__init__()
        self.finer = nn.ConvTranspose2d(encoder_width, width, 2, stride=2)
        self.same = nn.Conv2d(encoder_width, width, 1)
        self.class_tower, self.box_tower = _tower(width), _tower(width)
        self.to_classes = nn.Conv2d(width, classes, 3, padding=1)
        self.to_boxes = nn.Conv2d(width, 5, 3, padding=1)  # four distances, and centerness
        assert self.to_classes.bias is not None
        nn.init.constant_(self.to_classes.bias, -math.log(99))  # at first, one point in a hundred is an object

    def forward(self, tokens: Float[Tensor, "batch patches dim"]) -> Proposals:
        levels = [self.finer(to_map(tokens)), self.same(to_map(tokens))]
        for _ in range(COARSER_LEVELS):
            levels.append(max_pool2d(levels[-1], 2, ceil_mode=True))
        points = Points.of([level.shape[-1] for level in levels], tokens.device)
        logits = _by_point([self.to_classes(self.class_tower(level)) for level in levels])
        shapes = _by_point([self.to_boxes(self.box_tower(level)) for level in levels])
        before, after = (4 * softplus(shapes[..., :4]) * points.strides[:, None]).chunk(2, -1)
        boxes = torch.cat([points.centers - before, points.centers + after], dim=-1)
        return Proposals(points, boxes, logits, shapes[..., 4])


def _tower(width: int) -> nn.Sequential:
    layers = [
        (nn.Conv2d(width, width, 3, padding=1), nn.GroupNorm(width // 8, width), nn.ReLU()) for _ in range(TOWER_DEPTH)
    ]
    return nn.Sequential(*(part for layer in layers for part in layer))


def _by_point(maps: list[Tensor]) -> Tensor:
    return torch.cat([level.flatten(2) for level in maps], dim=2).mT.float()


def _best(boxes: Tensor, scores: Tensor, labels: Tensor) -> Detections:
    top = scores.topk(min(CANDIDATES, int((scores > SCORE_FLOOR).sum()))).indices
    kept = top[suppress(boxes[top], scores[top], labels[top], SUPPRESSION_IOU)]
    return Detections(boxes[kept], scores[kept], labels[kept])
