"""Decoding as the operation goes on: from the past alone, at the same cost for every frame."""

from functools import lru_cache

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.workflow.emission import estimate_offset, to_emissions
from alf_surg.workflow.hmm import HMM, by_phase, likelihood
from alf_surg.workflow.site import Site

QUANTILES = np.array([-1.645, 0, 1.645])
"""5%, 50% and 95%, in standard deviations."""


class ForwardFilter:
    """The HMM's forward pass, which learns the operation's offset as it goes. `tight` holds it to the usual lengths."""

    def __init__(self, site: Site, *, tight: bool = False) -> None:
        online, phases = site.settings.online, len(site.shares)
        hmm = site.hmm(online.late_start)
        if tight:
            hmm = hmm._replace(
                settings=hmm.settings.model_copy(update={"paces": online.paces, "stages": online.stages})
            )
        self.site, self._transitions = site, lru_cache(maxsize=8)(hmm.transitions)
        self._shifts = site.perturbations(online.score_error) + site.log_prior
        self._states, self._left = np.tile(hmm.start(), (len(self._shifts), 1)), _time_left(hmm, float(site.seconds))
        self._spent, self._totals = np.zeros(phases), np.zeros((phases, phases))
        self._leads, self._shown = np.zeros(phases), np.zeros(phases)
        self.phase = 0
        """The one to show, which is steadier than the likeliest."""

    def step(self, scores: Floats | None, seconds: float) -> Floats:
        """The belief in each phase, given a frame's scores and the time since the last. None proves nothing."""
        snr, settings = self.site.snr, self.site.settings
        shown = min(seconds, 2 * settings.cell_seconds)  # one frame cannot speak for a long gap
        states = self._states @ self._transitions(round(seconds, 3))
        if scores is not None:
            offset = estimate_offset(self._spent, self._totals, snr.signal, settings.online.shrinkage, settings)
            emissions = settings.online.gain * to_emissions(scores - offset + self._shifts, snr, shown, settings)
            states *= likelihood(emissions).repeat(states.shape[1] // len(scores), 1)
        self._states = states / states.sum(1, keepdims=True)
        belief = by_phase(self._states, len(self._spent)).mean(0)
        if scores is not None:
            self._spent += shown * belief
            self._totals += shown * np.outer(belief, scores)
        self._choose(belief, shown)
        return belief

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


def _time_left(hmm: HMM, usual: float) -> Floats:
    """`2 states`: the mean of the seconds to the end and of their square, scaled so that all of it takes the usual."""
    step = float(hmm.seconds.min()) / 100
    moves = hmm.transitions(step)
    stays = np.linalg.inv(np.eye(len(moves)) - moves)
    mean = stays.sum(1)
    scale = usual / (hmm.start() @ mean)
    return np.array([mean * scale, 2 * stays @ mean * scale**2])
