"""Timelines that are drawn as often as they are likely. Intervals and a review's questions come from them."""

from typing import NamedTuple

import numpy as np

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.timeline import UNLABELED

DRAWS = 100
SLIPPING_ON = 0.8
"""The share that slip of the boundaries that answers have pushed already."""


class Draws(NamedTuple):
    """Plausible timelines, over the pieces of time that belong to a phase."""

    times: Floats
    seconds: Floats
    fixed: Indices
    choice: Indices
    paths: Indices
    """`draws pieces`"""
    phases: int

    @property
    def durations(self) -> Floats:
        """`draws phases`"""
        return np.array([np.bincount(path, self.seconds, self.phases) for path in self.paths])


def shared_draws(probabilities: Floats) -> Indices:
    """For a decoder that draws no timelines: each draw takes one quantile in all frames, so errors do not cancel."""
    cumulative = np.cumsum(probabilities, 1)[:, :-1].astype(np.float32)
    return np.array([(cumulative < quantile).sum(1, np.int16) for quantile in (np.arange(DRAWS) + 0.5) / DRAWS])


def slipped(draws: Draws, share: float, overruled: Flags | None = None) -> Indices:
    """The paths with a share of their boundaries moved, by seconds as often as by minutes, up to any label.

    Where answers have already pushed a boundary some way, and so `overruled` the model, it may go as far again.
    """
    generator, overruled = (
        np.random.default_rng(0),
        np.zeros(len(draws.times), bool) if overruled is None else overruled,
    )
    paths, clock = draws.paths, np.append(0, np.cumsum(draws.seconds))
    path, before = np.nonzero(np.diff(paths))
    walls = np.concatenate([[-1], np.flatnonzero(draws.fixed != UNLABELED), [paths.shape[1]]])
    following = np.searchsorted(walls, before + 1)
    low, high = walls[following - 1] + 1, walls[following]
    later, reach = generator.random(len(path)) < 0.5, generator.random(len(path))
    step, now = np.median(draws.seconds), clock[before + 1]
    room = np.where(later, clock[high] - now, now - clock[low])
    stretch = np.cumsum(np.diff(overruled, prepend=False))
    pushed = np.bincount(stretch, draws.seconds * overruled)[stretch]
    pushed = np.where(later, pushed[np.maximum(low - 1, 0)], pushed[np.minimum(high, len(pushed) - 1)]) + step
    slips = generator.random(len(path)) < np.where(pushed > step, SLIPPING_ON, share)
    distance = slips * pushed * ((1 + room / pushed) ** reach - 1) + slips * step
    moved = np.searchsorted(clock, now + np.where(later, distance, -distance) - step / 2).clip(low, high)
    jumps = np.zeros((len(paths), paths.shape[1] + 1), np.int64)
    np.add.at(jumps, (path, moved[np.lexsort((moved, path))]), paths[path, before + 1] - paths[path, before])
    return paths[:, :1] + np.cumsum(jumps[:, :-1], 1)
