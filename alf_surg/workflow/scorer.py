"""The frame scorer: class-balanced ridge regression from features to phases."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from scipy import linalg
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn

from alf_surg.core.arrays import Floats
from alf_surg.stages import Scorer, Statistics
from alf_surg.workflow.settings import RidgeSettings

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig


class Moments(NamedTuple):
    means: Floats
    """`phases dim`"""
    covariance: Floats
    """`dim dim`, with every phase counting alike."""
    drift: Floats | float = 0.0
    """The covariance of what changes slowly within a phase. A decoder cannot average that out, as it does flicker."""


def moments(vectors: Floats, memberships: Floats) -> Moments:
    """From `frames dim` vectors and how much each belongs to each phase."""
    shares = (memberships / np.maximum(memberships.sum(0), 1e-9)).astype(vectors.dtype)
    weights = shares.sum(1) / max(shares.sum(), 1e-9)
    used = weights > 0
    scaled = (vectors[used] - weights @ vectors) * np.sqrt(weights[used, None])
    return Moments(shares.T @ vectors, scaled.T @ scaled)


def drift_covariance(residues: Floats, length: int) -> Floats:
    """Of the means over stretches of this many consecutive rows."""
    stretches = uniform_filter1d(residues, length, axis=0)[:: max(1, length // 5)]
    return stretches.T @ stretches / len(stretches)


def blend(own: Moments, other: Moments, share: Floats) -> Moments:
    """Give `other` a share of each phase."""
    overall = float(share.mean())
    means = own.means + share[:, None].astype(own.means.dtype) * (other.means - own.means)
    return Moments(means, own.covariance + overall * (other.covariance - own.covariance), own.drift)


def ridge(stats: Moments, settings: RidgeSettings) -> tuple[Floats, Floats]:
    """`dim phases` weights and a bias. Each phase's score gets unit variance, so a faint phase is heard too."""
    covariance, middle = stats.covariance, stats.means.mean(0)
    contrasts = (stats.means - middle).T
    penalty = (settings.penalty * np.trace(covariance) + 1e-9) * np.eye(len(covariance), dtype=covariance.dtype)
    noise = covariance + settings.drift_weight * stats.drift + penalty
    sharp = linalg.cho_solve(linalg.cho_factor(noise, check_finite=False), contrasts)

    def standardized(weights: Floats) -> Floats:
        return weights / np.sqrt(np.maximum(((covariance @ weights) * weights).sum(0), 1e-20))

    weights = standardized(standardized(sharp) + settings.prototype_share * standardized(contrasts))
    return weights, -middle @ weights


def factorize(covariance: Floats, rank: int) -> Floats:
    """`rank dim` factors whose product `factors.T @ factors` is closest to the covariance."""
    size = len(covariance)
    values, vectors = linalg.eigh(covariance, subset_by_index=(max(0, size - rank), size - 1))
    return (vectors * np.sqrt(values.clip(min=0))).T


class RidgeScorer(Scorer):
    """Its scores have unit variance, and average zero over an operation whose phases are equally long."""

    def __init__(self, config: "AlfSurgConfig", settings: RidgeSettings = RidgeSettings()) -> None:
        super().__init__()
        self.settings, phases, width = settings, len(config.phases), self.width(config.dim)
        self.weight = nn.Parameter(torch.zeros(width, phases), requires_grad=False)
        self.bias = nn.Parameter(torch.zeros(phases), requires_grad=False)
        shapes = {"center": [width], "means": [phases, width], "factors": [min(settings.rank, width), width]}
        self.statistics = Statistics(shapes)

    @staticmethod
    def width(dim: int) -> int:
        return dim

    def describe(self, chunks: Float[Tensor, "batch frames dim"]) -> Float[Tensor, "batch width"]:
        """What the regression reads of each chunk."""
        return chunks.mean(1)

    def describe_all(self, recordings: Iterable[Iterable[Tensor]]) -> list[Floats]:
        """The same for the recordings to fit on, each in batches of chunks."""
        return [torch.cat(list(map(self.describe, batches))).float().cpu().numpy() for batches in recordings]

    @property
    def fitted(self) -> bool:
        return bool(self.weight.any())

    @property
    def moments(self) -> Moments:
        """What it was fitted on, for another site to start from."""
        kept = self.statistics.arrays()
        return Moments(kept["means"], kept["factors"].T @ kept["factors"])

    @torch.no_grad()
    def keep(self, stats: Moments, center: Floats) -> None:
        for parameter, value in zip((self.weight, self.bias), ridge(stats, self.settings), strict=True):
            parameter.copy_(torch.from_numpy(value))
        self.statistics.keep(center=center, means=stats.means, factors=factorize(stats.covariance, self.settings.rank))

    def forward(self, chunks: Float[Tensor, "batch frames dim"]) -> Float[Tensor, "batch phases"]:
        centered = self.describe(chunks) - self.statistics.tensors()["center"]
        return centered.to(self.weight.dtype) @ self.weight + self.bias
