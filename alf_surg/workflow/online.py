"""Decoding as the operation goes on: from the past alone, at the same cost for every frame."""

from functools import lru_cache, partial

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.workflow.drift import Errors, to_groups
from alf_surg.workflow.emission import estimate_offset, to_emissions
from alf_surg.workflow.hmm import HMM, TINY, by_phase, likelihood
from alf_surg.workflow.site import Site

QUANTILES = np.array([-1.645, 0, 1.645])
"""5%, 50% and 95%, in standard deviations."""


class ForwardFilter:
    """The HMM's forward pass, which learns the scores' errors as it goes. `tight` holds it to the usual lengths."""

    def __init__(self, site: Site, *, tight: bool = False) -> None:
        online, phases = site.settings.online, len(site.shares)
        hmm = site.hmm(online.late_start)
        if tight:
            lengths = {"paces": online.paces, "stages": online.stages}
            hmm = hmm._replace(settings=hmm.settings.model_copy(update=lengths))
        self.site, self._moves = site, lru_cache(maxsize=8)(partial(_moves, hmm))
        self._shifts = site.perturbations(online.score_error) + site.log_prior
        self._states, self._left = np.tile(hmm.start(), (len(self._shifts), 1)), _time_left(hmm, float(site.seconds))
        self._errors = Errors(site.patterns, online.drift, online.offset)
        self._drifting = online.drift.share * site.snr.noisiness(site.settings)
        self._spent, self._totals = np.zeros(phases), np.zeros((phases, phases))
        self._leads, self._shown = np.zeros(phases), np.zeros(phases)
        self.phase = 0
        """The one to show, which is steadier than the likeliest."""

    def step(self, scores: Floats | None, seconds: float) -> Floats:
        """The belief in each phase, given a frame's scores and the time since the last. None proves nothing."""
        phases, cell = len(self._spent), self.site.settings.cell_seconds
        shown = min(seconds, 2 * cell)  # one frame cannot speak for a long gap
        moves, leads_to = self._moves(round(seconds, 3))
        self._errors.advance(seconds, 0 if scores is None else min(seconds / cell, 1))
        self._errors.follow(self._states.sum(0).reshape(phases, -1), leads_to)
        states = self._states @ moves
        if scores is not None:
            states *= self._likelihoods(scores, shown).repeat(states.shape[1] // phases, -1)
        self._states = states / states.sum(1, keepdims=True)
        belief = by_phase(self._states, phases).mean(0)
        if scores is not None:
            self._spent += shown * belief
            self._totals += shown * np.outer(belief, scores)
        self._choose(belief, shown)
        return belief

    def _likelihoods(self, scores: Floats, seconds: float) -> Floats:
        """Noisy scores are read for their changes, since their errors drift. Clear ones are taken at their word."""
        snr, settings = self.site.snr, self.site.settings
        emissions = self._drifting * np.log(self._errors.likelihoods(scores - scores.mean()) + TINY)
        if steady := (1 - self._drifting) * settings.online.gain:
            offset = estimate_offset(self._spent, self._totals, snr.signal, settings.online.shrinkage, settings)
            emissions = emissions + steady * to_emissions(scores - offset + self._shifts, snr, seconds, settings)
        return likelihood(emissions)

    def remaining(self) -> tuple[float, float, float]:
        """Quantiles of the seconds left, from the log-normal with their mean and variance."""
        mean, square = self._left @ self._states.mean(0)
        variance = np.log(max(square / mean**2, 1))
        low, median, high = mean * np.exp(QUANTILES * variance**0.5 - variance / 2)
        return float(low), float(median), float(high)

    def _choose(self, belief: Floats, seconds: float) -> None:
        """A new phase is shown as soon as it leads. One that was shown before must lead for a while (a CUSUM test)."""
        online = self.site.settings.online
        weights = belief / self.site.shares**online.brevity
        lead = (weights - weights[self.phase]) / weights.sum()
        self._leads = np.maximum(self._leads + seconds * lead, 0)
        if (margins := self._leads - online.return_seconds * self._shown**2).max() > 0:
            self.phase, self._leads = int(margins.argmax()), np.zeros(len(belief))
            self._shown[self.phase] += 1
        self._shown[self.phase] = max(self._shown[self.phase], 1)


def _moves(hmm: HMM, seconds: float) -> tuple[Floats, Floats]:
    return (moves := hmm.transitions(seconds)), to_groups(moves, len(hmm.seconds))


def _time_left(hmm: HMM, usual: float) -> Floats:
    """`2 states`: the mean of the seconds to the end and of their square, scaled so that all of it takes the usual."""
    step = float(hmm.seconds.min()) / 100
    moves = hmm.transitions(step)
    stays = np.linalg.inv(np.eye(len(moves)) - moves)
    mean = stays.sum(1)
    scale = usual / (hmm.start() @ mean)
    return np.array([mean * scale, 2 * stays @ mean * scale**2])
