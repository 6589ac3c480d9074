"""Exact inference in a hidden Markov chain whose states are phases in stages. Both decoders take linear time."""

from typing import NamedTuple

import numpy as np
from einops import reduce

from alf_surg.workflow.arrays import Floats
from alf_surg.workflow.chain import STAGES, Chain

LEAST_EVIDENCE = -60.0
"""No phase is ever ruled out altogether, so that no probability underflows."""


class Posterior(NamedTuple):
    beliefs: Floats
    """`steps batch phases`: the probability of each phase at each step."""
    log_likelihood: Floats
    """`batch`: the log of the sum over all paths."""


def forward_step(predicted: Floats, likelihood: Floats) -> tuple[Floats, Floats]:
    """Weigh a belief over states by what a step shows. Returns the new belief, and the mass that it had."""
    joint = predicted * likelihood.repeat(STAGES, -1)
    mass = joint.sum(-1, keepdims=True)
    return joint / mass, mass


def forward_backward(evidence: Floats, chain: Chain, step_seconds: float) -> Posterior:
    """The belief at each step given all steps, from `steps batch phases` log-likelihoods."""
    moves, likelihoods = chain.step(step_seconds), likelihood(evidence)
    states = np.empty((*evidence.shape[:2], len(moves)), np.float32)
    masses = np.empty((*evidence.shape[:2], 1))

    predicted = chain.start()
    for step, shown in enumerate(likelihoods):
        belief, masses[step] = forward_step(predicted, shown)
        states[step], predicted = belief, belief @ moves

    future, back = np.tile(chain.end(), (len(belief), 1)), np.ascontiguousarray(moves.T)
    log_likelihood = (np.log(masses[..., 0]) + evidence.max(-1)).sum(0) + np.log((belief * future).sum(-1))
    for step in reversed(range(len(states))):
        states[step] *= future
        future = forward_step(future, likelihoods[step])[0] @ back
    return Posterior(by_phase(states), log_likelihood)


def likelihood(evidence: Floats) -> Floats:
    """Log-likelihoods as likelihoods, the largest being one."""
    return np.exp(np.maximum(evidence - evidence.max(-1, keepdims=True), LEAST_EVIDENCE))


def by_phase(states: Floats) -> Floats:
    """Weights over states as probabilities of phases."""
    phases = reduce(states, "... (phases stages) -> ... phases", "sum", stages=STAGES).astype(float)
    return phases / phases.sum(-1, keepdims=True)
