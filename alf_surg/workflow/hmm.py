"""Phases with an order and lengths as a hidden Markov model, and exact inference in it in linear time.

A plain Markov chain finds the briefest stay the likeliest. Here a phase is entered as a short, a usual or a long
one, and passes through two stages at that pace. Its length then has a hump and a long tail, much like a
log-normal, while a step costs the same however long the phase has lasted.
"""

from typing import NamedTuple

import numpy as np
from einops import reduce

from alf_surg.core.arrays import Floats
from alf_surg.workflow.order import Order
from alf_surg.workflow.settings import HMMSettings

RULED_OUT = -60.0
"""The least emission. No phase is ever ruled out altogether, so that no probability underflows."""


class HMM(NamedTuple):
    """Its states run over `(phases paces stages)`."""

    order: Order
    seconds: Floats
    """Each phase's usual length."""
    cut: float
    """The probability that a recording starts in the middle of things, and likewise that it ends there."""
    settings: HMMSettings = HMMSettings()

    @property
    def _stage_seconds(self) -> Floats:
        return np.kron(self.seconds, np.repeat(self.settings.paces, 2) / 2)

    @property
    def _enters(self) -> Floats:
        return np.kron(self.settings.pace_shares, [1, 0])

    @property
    def _leaves(self) -> Floats:
        return np.tile([0.0, 1.0], len(self.settings.paces))

    def start(self) -> Floats:
        """Where a recording starts."""
        time_spent = self._stage_seconds * np.tile(np.repeat(self.settings.pace_shares, 2), len(self.seconds))
        return (1 - self.cut) * np.kron(self.order.start, self._enters) + self.cut * time_spent / time_spent.sum()

    def transitions(self, seconds: float) -> Floats:
        """The probability of going from the row's state to the column's within a step of this length."""
        moving = -np.expm1(-seconds / self._stage_seconds)
        onward = np.kron(np.eye(len(moving) // 2), [[0, 1], [0, 0]])
        onward += np.kron(self.order.moves, np.outer(self._leaves, self._enters))
        return np.diag(1 - moving) + moving[:, None] * onward

    def end(self) -> Floats:
        """How well each state suits the end of a recording."""
        finishing = np.kron(self.order.end, self._leaves) / self._stage_seconds
        return (1 - self.cut) * finishing * self.seconds.sum() + self.cut


def forward_step(predicted: Floats, likelihood: Floats) -> tuple[Floats, Floats]:
    """Weigh a belief over states by what a step shows. Returns the new belief, and the mass that it had."""
    joint = predicted * likelihood.repeat(predicted.shape[-1] // likelihood.shape[-1], -1)
    mass = joint.sum(-1, keepdims=True)
    return joint / mass, mass


def forward_backward(emissions: Floats, hmm: HMM, step_seconds: float) -> tuple[Floats, Floats]:
    """From `steps batch phases` log-likelihoods: beliefs given all steps, and the log of the sum over all paths."""
    moves, likelihoods = hmm.transitions(step_seconds), likelihood(emissions)
    states = np.empty((*emissions.shape[:2], len(moves)), np.float32)
    masses = np.empty((*emissions.shape[:2], 1))

    predicted = hmm.start()
    for step, shown in enumerate(likelihoods):
        belief, masses[step] = forward_step(predicted, shown)
        states[step], predicted = belief, belief @ moves

    future, back = np.tile(hmm.end(), (len(belief), 1)), np.ascontiguousarray(moves.T)
    log_likelihood = (np.log(masses[..., 0]) + emissions.max(-1)).sum(0) + np.log((belief * future).sum(-1))
    for step in reversed(range(len(states))):
        states[step] *= future
        future = forward_step(future, likelihoods[step])[0] @ back
    return by_phase(states, len(hmm.seconds)), log_likelihood


def likelihood(emissions: Floats) -> Floats:
    """Log-likelihoods as likelihoods, the largest being one."""
    return np.exp(np.maximum(emissions - emissions.max(-1, keepdims=True), RULED_OUT))


def by_phase(states: Floats, phases: int) -> Floats:
    """Weights over states as probabilities of phases."""
    weights = reduce(states, "... (phases stages) -> ... phases", "sum", phases=phases).astype(float)
    return weights / weights.sum(-1, keepdims=True)
