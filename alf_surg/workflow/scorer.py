"""The frame scorer: class-balanced ridge regression from embeddings to phases."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from alf_surg.workflow.arrays import Floats

PENALTY = 7e-4
"""Of the embeddings' total variance."""
PROTOTYPE_SHARE = 0.3
"""How much plain likeness to each phase's mean is added. Ridge alone leans on faint directions that travel badly."""


class Moments(NamedTuple):
    means: Floats
    """`phases dim`"""
    covariance: Floats
    """`dim dim`, with every phase counting alike."""


def moments(vectors: Floats, memberships: Floats) -> Moments:
    """From `frames dim` vectors and how much each belongs to each phase."""
    shares = (memberships / np.maximum(memberships.sum(0), 1e-9)).astype(vectors.dtype)
    weights = shares.sum(1) / max(shares.sum(), 1e-9)
    used = weights > 0
    scaled = (vectors[used] - weights @ vectors) * np.sqrt(weights[used, None])
    return Moments(shares.T @ vectors, scaled.T @ scaled)


def blend(own: Moments, other: Moments, share: Floats) -> Moments:
    """Give `other` a share of each phase."""
    overall = float(share.mean())
    means = own.means + share[:, None].astype(own.means.dtype) * (other.means - own.means)
    return Moments(means, own.covariance + overall * (other.covariance - own.covariance))


def ridge(stats: Moments) -> tuple[Floats, Floats]:
    """`dim phases` weights and a bias. Each phase's score gets unit variance, so a faint phase is heard too."""
    covariance, middle = stats.covariance, stats.means.mean(0)
    contrasts = (stats.means - middle).T
    penalty = (PENALTY * np.trace(covariance) + 1e-9) * np.eye(len(covariance), dtype=covariance.dtype)
    sharp = linalg.cho_solve(linalg.cho_factor(covariance + penalty, check_finite=False), contrasts)

    def standardised(weights: Floats) -> Floats:
        return weights / np.sqrt(np.maximum(((covariance @ weights) * weights).sum(0), 1e-20))

    weights = standardised(standardised(sharp) + PROTOTYPE_SHARE * standardised(contrasts))
    return weights, -middle @ weights


def factorise(covariance: Floats, rank: int) -> Floats:
    """`rank dim` factors whose product `factors.T @ factors` is closest to the covariance."""
    size = len(covariance)
    values, vectors = linalg.eigh(covariance, subset_by_index=(max(0, size - rank), size - 1))
    return (vectors * np.sqrt(values.clip(min=0))).T
