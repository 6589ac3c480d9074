"""Phases with an order and lengths, as a Markov chain over hidden stages.

A plain Markov chain finds the briefest stay the likeliest. Here a phase is entered as a short, a usual or a long
one, and passes through two stages at that pace. Its length then has a hump and a long tail, much like a
log-normal, while a step costs the same however long the phase has lasted.
"""

from typing import NamedTuple

import numpy as np

from alf_surg.workflow.arrays import Floats
from alf_surg.workflow.order import Order

PACES = np.array([0.25, 1.0, 4.0])
"""A short, a usual and a long stay, as multiples of the phase's usual length."""
PACE_SHARES = np.array([0.3, 0.55, 0.15])
STAGES = 2 * len(PACES)

_ENTERS = np.kron(PACE_SHARES, [1, 0])
_LEAVES = np.tile([0, 1], len(PACES))


class Chain(NamedTuple):
    """Its states run over `(phases stages)`."""

    order: Order
    seconds: Floats
    """Each phase's usual length."""
    cut: float
    """The probability that a recording starts in the middle of things, and likewise that it ends there."""

    @property
    def _stage_seconds(self) -> Floats:
        return np.kron(self.seconds, np.repeat(PACES / 2, 2))

    def start(self) -> Floats:
        """Where a recording starts."""
        time_spent = self._stage_seconds * np.tile(np.repeat(PACE_SHARES, 2), len(self.seconds))
        return (1 - self.cut) * np.kron(self.order.start, _ENTERS) + self.cut * time_spent / time_spent.sum()

    def step(self, seconds: float) -> Floats:
        """The probability of going from the row's state to the column's within a step of this length."""
        moving = -np.expm1(-seconds / self._stage_seconds)
        onward = np.kron(np.eye(len(self.seconds) * len(PACES)), [[0, 1], [0, 0]])
        onward += np.kron(self.order.moves, np.outer(_LEAVES, _ENTERS))
        return np.diag(1 - moving) + moving[:, None] * onward

    def end(self) -> Floats:
        """How well each state suits the end of a recording."""
        finishing = np.kron(self.order.end, _LEAVES) / self._stage_seconds
        return (1 - self.cut) * finishing * self.seconds.sum() + self.cut
