"""A scorer for gestures, which differ by what moves where to as much as by what is seen."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from alf_surg.core.arrays import Floats
from alf_surg.stages import Statistics
from alf_surg.video.sketch import GRID
from alf_surg.workflow.scorer import RidgeScorer
from alf_surg.workflow.settings import RidgeSettings

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig

REACH_SECONDS = 0.6
FAINT_EDGE = 25.0
"""In squared grey levels a cell. Where edges are fainter, a change says little about motion."""
SHARES = (1.0, 0.5, 0.8)
"""The spread that the ridge is to see in the features, in their change, and in the flow."""


def flow(before: Float[Tensor, "batch height width"], after: Float[Tensor, "batch height width"]) -> Tensor:
    """Normal flow across and down, and the amount of change, for each two by two cells. Roots tame the fast parts."""
    change, (down, across) = after - before, torch.gradient((before + after) / 2, dim=(1, 2))
    products = torch.stack([-change * across, -change * down, change**2, across**2 + down**2], 1)
    local = F.avg_pool2d(products, 4, stride=2, padding=1, count_include_pad=False)
    right, lower, amount = (local[:, :3] / (local[:, 3:] + FAINT_EDGE)).unbind(1)
    fields = torch.stack([right, lower, amount.sqrt()], 1).flatten(1)
    return fields.sign() * fields.abs().sqrt()


class MotionScorer(RidgeScorer):
    """A ridge on a chunk's features, on how they change through it, and on the optical flow in its sketches."""

    reads_sketches = True

    def __init__(self, config: "AlfSurgConfig", settings: RidgeSettings = RidgeSettings()) -> None:
        super().__init__(config, settings)
        self.dim, self.window = config.dim, 2 * min(max(1, round(REACH_SECONDS * config.fps)), 16) + 1
        self.balance = Statistics({"scales": [self.width(config.dim)]})
        self.balance.keep(scales=1.0)

    @staticmethod
    def width(dim: int) -> int:
        return 2 * dim + 3 * (GRID // 2) ** 2

    def describe(self, chunks: Float[Tensor, "batch frames dim"]) -> Float[Tensor, "batch width"]:
        features, pictures = chunks[..., : -(GRID**2)], chunks[..., -(GRID**2) :].unflatten(-1, (GRID, GRID))
        inset = chunks.shape[1] // 4
        parts = features.mean(1), features[:, -1] - features[:, 0], flow(pictures[:, inset], pictures[:, -1 - inset])
        return torch.cat(parts, 1) * self.balance.tensors()["scales"]

    def describe_all(self, recordings: Iterable[Iterable[Tensor]]) -> list[Floats]:
        """A new scorer first scales the three parts by how much they vary within these recordings."""
        described = super().describe_all(recordings)
        if self.fitted:
            return described
        variances = np.square(np.concatenate([one - one.mean(0) for one in described])).mean(0)
        parts = zip(SHARES, np.split(variances, [self.dim, 2 * self.dim]), strict=True)
        scales = np.concatenate([np.full_like(part, share / (part.sum() + 1e-9) ** 0.5) for share, part in parts])
        self.balance.keep(scales=scales)
        return [one * scales for one in described]
