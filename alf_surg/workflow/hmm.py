"""Phases with an order and lengths as a hidden Markov model, and exact inference in it in linear time.

A plain Markov chain finds the briefest stay the likeliest. Here a phase is entered as a short, a usual or a long
one, and passes through a few stages at that pace. Its length then has a hump and a long tail, much like a
log-normal, while a step costs the same however long the phase has lasted.
"""

from typing import NamedTuple

import numpy as np

from alf_surg.core.arrays import Floats, Indices
from alf_surg.workflow.order import Order
from alf_surg.workflow.settings import HMMSettings

RULED_OUT = -60.0
"""The least emission. No phase is ever ruled out altogether, so that no probability underflows."""
RESCALE_EVERY = 4
"""Steps. So few cannot underflow, and a step's cost is the number of its calls."""
TINY = 1e-250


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
        return np.outer(self.seconds, _stay(self.settings).shares).ravel()

    def start(self) -> Floats:
        """Where a recording starts."""
        stay = _stay(self.settings)
        time_spent = np.outer(self.seconds, stay.shares * stay.chances).ravel()
        entering = np.outer(self.order.start, stay.enters).ravel()
        return (1 - self.cut) * entering + self.cut * time_spent / time_spent.sum()

    def transitions(self, seconds: float) -> Floats:
        """The probability of going from the row's state to the column's within a step of this length."""
        moving, stay = -np.expm1(-seconds / self._stage_seconds), _stay(self.settings)
        onward = np.einsum("pq,s,t->psqt", self.order.moves, stay.leaves, stay.enters).reshape(len(moving), -1)
        onward += np.diag(np.tile(1 - stay.leaves, len(self.seconds))[:-1], 1)
        return np.diag(1 - moving) + moving[:, None] * onward

    def end(self) -> Floats:
        """How well each state suits the end of a recording."""
        finishing = np.outer(self.order.end, _stay(self.settings).leaves).ravel() / self._stage_seconds
        return (1 - self.cut) * finishing * self.seconds.sum() + self.cut


class _Stay(NamedTuple):
    """One phase's states."""

    shares: Floats
    """Of the phase's usual length."""
    chances: Floats
    """Of the state's pace."""
    enters: Floats
    leaves: Floats


def _stay(settings: HMMSettings) -> _Stay:
    paces, chances = np.array([settings.paces, settings.pace_shares]).repeat(settings.stages, 1)
    stage = np.arange(len(paces)) % settings.stages
    return _Stay(paces / settings.stages, chances, chances * (stage == 0), 1.0 * (stage == settings.stages - 1))


class Trellis(NamedTuple):
    """What a forward pass leaves. Beliefs and whole paths follow from it, whatever the emissions were."""

    filtered: Floats
    """`steps batch states`: the belief at each step, given the steps so far."""
    predicted: Floats
    """The same before each step's evidence."""
    moves: Floats
    hmm: HMM

    def beliefs(self) -> Floats:
        """`steps batch phases`, given all steps."""
        weights, back = self.filtered / self.predicted, np.ascontiguousarray(self.moves.T)
        futures = np.empty_like(weights)
        futures[-1] = self.hmm.end()
        for weight, future, earlier in zip(weights[:0:-1], futures[:0:-1], futures[-2::-1], strict=True):
            np.dot(weight * future, back, out=earlier)
        return by_phase(np.multiply(futures, self.filtered, out=futures), len(self.hmm.seconds))

    def draw(self, count: int, random: np.random.Generator) -> Indices:
        """`count steps` phases of paths from the posterior, shared among the batch.

        They are drawn backwards a stay at a time, so the loop runs once for each change of state and not for each step.
        """
        steps, batch, states = self.filtered.shape
        stayed = np.maximum(self.filtered[:-1] * self.moves.diagonal() / self.predicted[1:], np.exp(RULED_OUT))
        hazards = np.pad(-np.log(stayed), [(1, 0), (0, 0), (0, 0)], constant_values=-RULED_OUT)
        hazards = hazards.transpose(1, 2, 0).cumsum()  # one rising line: every state's steps, one state after another

        paths, rows = np.full((count, steps), -1), np.arange(count)
        last, entries = np.full(count, steps - 1), self.moves - np.diag(self.moves.diagonal())
        weights = self.filtered[-1, rows % batch] * self.hmm.end()
        while len(rows):
            totals = weights.cumsum(1)
            state = (totals < totals[:, -1:] * random.random((len(rows), 1))).sum(1)
            origin = (rows % batch * states + state) * steps
            first = hazards.searchsorted(hazards[origin + last] - random.exponential(size=len(rows))) - origin
            paths[rows, first] = state * len(self.hmm.seconds) // states
            rows, last, state = rows[first > 0], first[first > 0] - 1, state[first > 0]
            weights = self.filtered[last, rows % batch] * entries[:, state].T
        return np.take_along_axis(paths, np.maximum.accumulate((paths >= 0) * np.arange(steps), 1), 1)


def forward(emissions: Floats, hmm: HMM, step_seconds: float) -> tuple[Trellis, Floats]:
    """From `steps batch phases` log-likelihoods: the trellis, and the log of the sum over all paths."""
    moves = hmm.transitions(step_seconds)
    filtered = likelihood(emissions).repeat(len(moves) // emissions.shape[-1], -1)
    predicted = np.empty((len(filtered) + 1, *filtered.shape[1:]))
    predicted[0] = hmm.start()
    for step, (joint, before, after) in enumerate(zip(filtered, predicted, predicted[1:], strict=False)):
        joint *= before
        joint.dot(moves, out=after)
        if step % RESCALE_EVERY == 0:
            after /= joint.sum(-1, keepdims=True)
    masses = filtered.sum(-1)
    total = np.log(masses[:-1:RESCALE_EVERY]).sum(0) + np.log(filtered[-1] @ hmm.end()) + emissions.max(-1).sum(0)
    filtered /= masses[..., None]
    masses[::RESCALE_EVERY] = 1
    predicted[1:] /= masses[..., None]
    predicted += TINY
    return Trellis(filtered, predicted[:-1], moves, hmm), total


def forward_backward(emissions: Floats, hmm: HMM, step_seconds: float) -> tuple[Floats, Floats]:
    """From `steps batch phases` log-likelihoods: beliefs given all steps, and the log of the sum over all paths."""
    trellis, log_likelihood = forward(emissions, hmm, step_seconds)
    return trellis.beliefs(), log_likelihood


def likelihood(emissions: Floats) -> Floats:
    """Log-likelihoods as likelihoods, the largest being one."""
    return np.exp(np.maximum(emissions - emissions.max(-1, keepdims=True), RULED_OUT))


def by_phase(states: Floats, phases: int) -> Floats:
    """Weights over states as probabilities of phases."""
    weights = np.einsum("...s->...", states.reshape(*states.shape[:-1], phases, -1))
    return weights / weights.sum(-1, keepdims=True)


def likeliest(beliefs: Floats, paths: Indices, present: float) -> Indices:
    """The likeliest phase at each step, but for a phase that is nowhere so and yet in over `present` of the paths.

    Belief in a brief phase is spread thin when its place is uncertain. It gets its median length, around its peak.
    """
    choice = beliefs.argmax(1)
    for phase in np.setdiff1d(np.arange(beliefs.shape[1]), choice):
        if np.mean((lengths := (paths == phase).sum(1)) > 0) > present:
            length = max(1, round(np.median(lengths)))
            first = int(np.convolve(beliefs[:, phase], np.ones(length), "valid").argmax())
            choice[first : first + length] = phase
    return choice
