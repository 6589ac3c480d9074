"""A reading in which the scores' errors drift, so that an hour of faint bias proves little and a clear change much.

Each score's error is flicker, plus what lasts as long as a view, plus what lasts as long as a scene. Every state of
the HMM carries a Kalman estimate of the last two, and states that merge average theirs: an interacting multiple
model filter.
"""

import numpy as np
from scipy import linalg

from alf_surg.core.arrays import Floats
from alf_surg.workflow.emission import Observed
from alf_surg.workflow.hmm import HMM, TINY, Trellis
from alf_surg.workflow.scorer import moments, ridge
from alf_surg.workflow.settings import DriftSettings, RidgeSettings
from alf_surg.workflow.site import Site


def read_with_drift(observed: Observed, site: Site) -> tuple[Floats, Trellis]:
    """Read a whole operation twice. The first beliefs tell the second pass what this patient's phases look like."""
    settings, usable = site.settings.drift, observed.usable
    hmm, spent = site.hmm(settings.cut, observed.duration), site.seconds_spent(observed.duration)

    def standardized(scores: Floats) -> Floats:
        return (scores - scores[usable].mean(0)) / (scores[usable].std(0) + 1e-3)

    def read(scores: Floats, shares: Floats) -> tuple[Floats, Trellis]:
        # A recording's mean score holds each phase's signal, as far as the phase lasts.
        trellis = track(observed._replace(scores=standardized(scores) + settings.signal * shares), hmm, settings)
        return trellis.beliefs()[:, 0], trellis

    beliefs, _ = read(observed.scores, spent / spent.sum())
    scores = standardized(observed.scores)
    if observed.vectors is not None:
        own = moments(observed.vectors[usable], beliefs[usable] ** 2 + 1e-6)
        weight, _ = ridge(own, RidgeSettings(penalty=settings.own_penalty))
        scores += settings.own_weight * standardized(observed.vectors @ weight)
    return read(scores, beliefs[usable].mean(0))


def track(observed: Observed, hmm: HMM, settings: DriftSettings) -> Trellis:
    """The forward pass, with Student's t for the scores that each state's estimate leaves unexplained."""
    moves, predicted = hmm.transitions(observed.seconds), hmm.start()
    states, phases = len(moves), len(hmm.seconds)
    kept, gain, variance = _steady_kalman(observed.seconds, settings)
    power, scale = (
        -settings.temper * (settings.degrees_of_freedom + phases - 1) / 2,
        variance * settings.degrees_of_freedom,
    )

    shown = observed.scores - observed.scores.mean(1, keepdims=True)
    means = settings.jump * (np.eye(phases) - 1 / phases).repeat(states // phases, 0)
    filtered, errors = np.exp(observed.told).repeat(states // phases, 1), np.zeros((2, states, phases))
    for scores, usable, belief in zip(shown, observed.usable, filtered, strict=True):
        belief *= predicted
        if usable:
            residues = scores - means - errors[0] - errors[1]
            belief *= (1 + np.vecdot(residues, residues) / scale) ** power + TINY**0.25
            errors += gain * residues
        belief /= belief.sum()
        predicted = belief.dot(moves) + TINY
        errors = moves.T @ (errors * belief[:, None]) * (kept / predicted[:, None])
    return Trellis(filtered[:, None], moves, hmm)


def _steady_kalman(step_seconds: float, settings: DriftSettings) -> tuple[Floats, Floats, float]:
    """How much of each error outlasts a step, how much of a surprise goes to it, and the surprises' variance."""
    kept = np.exp(-step_seconds / np.array([settings.view_seconds, settings.scene_seconds]))
    fresh = np.diag([settings.view, settings.scene] * (1 - kept**2))
    covariance = linalg.solve_discrete_are(np.diag(kept), np.ones((2, 1)), fresh, [[settings.flicker]])
    variance = float(covariance.sum()) + settings.flicker
    return kept[:, None, None], covariance.sum(1)[:, None, None] / variance, variance
