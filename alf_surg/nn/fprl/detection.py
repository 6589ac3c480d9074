"""An FCOS detector (Tian et al. 2019) on a pyramid made from one map of tokens."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool2d, softplus

from alf_surg.functional.fprl.boxes import BACKGROUND, Points, assign, centredness, focal_loss, overlap, suppress
from alf_surg.functional.patches import to_map

COARSER_LEVELS = 3
TOWER_DEPTH = 4
SCORE_FLOOR, CANDIDATES, SUPPRESSION_IOU = 0.05, 300, 0.6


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
    centred: Float[Tensor, "batch points"]

    def losses(self, boxes: Float[Tensor, "batch boxes 4"], labels: Int[Tensor, "batch boxes"]) -> dict[str, Tensor]:
        wanted, classes = assign(self.points, boxes, labels)
        hit = classes != BACKGROUND
        hits = hit.sum().clamp_min(1)
        weights = centredness(self.points.centres.expand(len(boxes), -1, -1)[hit], wanted[hit])
        misfit = 1 - overlap(self.boxes[hit], wanted[hit], generalised=True)
        return {
            "focal": focal_loss(self.logits, classes) / hits,
            "giou": (weights * misfit).sum() / weights.sum().clamp_min(1e-6),
            "centredness": binary_cross_entropy_with_logits(self.centred[hit], weights, reduction="sum") / hits,
        }

    def detections(self) -> list[Detections]:
        chances = (self.logits.sigmoid() * self.centred.sigmoid()[..., None]).sqrt()
        return [_best(boxes, *chance.max(-1)) for boxes, chance in zip(self.boxes.clamp(0, 1), chances, strict=True)]


class DetectionHead(nn.Module):
    def __init__(self, encoder_width: int, width: int, classes: int) -> None:
        super().__init__()
        self.finer = nn.ConvTranspose2d(encoder_width, width, 2, stride=2)
        self.same = nn.Conv2d(encoder_width, width, 1)
        self.class_tower, self.box_tower = _tower(width), _tower(width)
        self.to_classes = nn.Conv2d(width, classes, 3, padding=1)
        self.to_boxes = nn.Conv2d(width, 5, 3, padding=1)  # four distances, and centredness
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
        boxes = torch.cat([points.centres - before, points.centres + after], dim=-1)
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
