"""A reading in which the scores' errors drift, so that an hour of faint bias proves little and a clear change much.

Each score's error is flicker, plus what lasts as long as a view, plus what lasts as long as a scene. Every state of
the HMM, or every group of them, carries a Kalman estimate of the last two, and takes in those of the groups that lead
into it: an interacting multiple model filter.
"""

from functools import lru_cache

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.workflow.emission import Observed
from alf_surg.workflow.hmm import HMM, TINY, Trellis
from alf_surg.workflow.scorer import moments, ridge
from alf_surg.workflow.settings import ErrorSettings, RidgeSettings
from alf_surg.workflow.site import Site

MANY_STATES = 100
"""Beyond this a phase's states are one group, since a step's cost grows with the square of the groups."""


class Errors:
    """What lasts of the scores' errors, as each group would have it: view, scene, and an offset of this variance."""

    def __init__(self, patterns: Floats, settings: ErrorSettings, offset: float = 0.0) -> None:
        self.settings, self._means = settings, settings.jump * patterns
        self._variances = np.array([settings.view, settings.scene, offset])
        self._lasting = np.array([settings.view_seconds, settings.scene_seconds, np.inf])
        self._errors, self.covariance = np.zeros((3, *self._means.shape)), np.diag(self._variances)

    def advance(self, seconds: float, cells: float = 1.0) -> None:
        """Let time pass, up to scores that are worth this many cells. `likelihoods` then works for any such step."""
        kept = np.exp(-seconds / self._lasting)
        covariance = self.covariance * np.outer(kept, kept) + np.diag(self._variances * (1 - kept**2))
        variance = covariance.sum() + self.settings.flicker / max(cells, 1e-9)
        gain = covariance.sum(1) / variance
        self.covariance = covariance - variance * np.outer(gain, gain)
        self._kept, self._gain = kept[:, None, None], gain[:, None, None]
        self._scale = variance * self.settings.degrees_of_freedom

    def follow(self, belief: Floats, leads_to: Floats) -> None:
        """Take a step from a `groups states` belief."""
        flows = (belief[:, None] @ leads_to)[:, 0] + TINY
        self._errors = (flows / flows.sum(0)).T @ self._errors * self._kept

    def likelihoods(self, scores: Floats) -> Floats:
        """Student's t of what each group leaves unexplained of centred scores. Its errors learn from that."""
        residues = scores - self._means - self._errors.sum(0)
        self._errors += self._gain * residues
        power = -self.settings.temper * (self.settings.degrees_of_freedom + len(scores) - 1) / 2
        return (1 + np.vecdot(residues, residues) / self._scale) ** power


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


def track(observed: Observed, hmm: HMM, settings: ErrorSettings) -> Trellis:
    """The forward pass."""
    moves, phases = hmm.transitions(observed.seconds), len(hmm.seconds)
    groups = phases if len(moves) > MANY_STATES else len(moves)
    errors = Errors((np.eye(phases) - 1 / phases).repeat(groups // phases, 0), settings)
    filtered, leads_to = np.exp(observed.told).repeat(len(moves) // phases, 1), to_groups(moves, groups)
    shown, predicted = observed.scores - observed.scores.mean(1, keepdims=True), [hmm.start() + TINY]
    errors.covariance = _settled(settings, observed.seconds)
    errors.advance(observed.seconds)
    for scores, usable, belief in zip(shown, observed.usable, filtered, strict=True):
        belief *= predicted[-1]
        within = belief.reshape(groups, -1)
        if usable:
            within *= errors.likelihoods(scores)[:, None] + TINY**0.25
        belief /= belief.sum()
        predicted.append(belief.dot(moves) + TINY)
        errors.follow(within, leads_to)
    return Trellis(filtered[:, None], np.array(predicted)[:-1, None], moves, hmm)


def to_groups(moves: Floats, groups: int) -> Floats:
    """`groups states groups`: the probability of going from each of a group's states to each group."""
    return moves.reshape(groups, -1, groups, len(moves) // groups).sum(-1)


@lru_cache(maxsize=16)
def _settled(settings: ErrorSettings, step_seconds: float) -> Floats:
    """The covariance after so many equal steps that it no longer changes."""
    errors = Errors(np.zeros((1, 1)), settings)
    for _ in range(100):
        errors.advance(step_seconds)
    return errors.covariance
