"""Decoding as the operation goes on: from the past alone, at the same cost for every frame."""

from functools import lru_cache

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.workflow.emission import estimate_offset, to_emissions
from alf_surg.workflow.hmm import by_phase, forward_step, likelihood
from alf_surg.workflow.site import Site


class ForwardFilter:
    """The HMM's forward pass, which learns the operation's offset as it goes."""

    def __init__(self, site: Site) -> None:
        hmm, phases = site.hmm(site.settings.late_start), len(site.shares)
        self.site, self._transitions = site, lru_cache(maxsize=8)(hmm.transitions)
        self._shifts = site.perturbations + site.log_prior
        self._states = np.tile(hmm.start(), (len(self._shifts), 1))
        self._spent, self._totals = np.zeros(phases), np.zeros((phases, phases))

    def step(self, scores: Floats | None, seconds: float) -> Floats:
        """The belief in each phase, given a frame's scores and the time since the last. None proves nothing."""
        snr, settings = self.site.snr, self.site.settings
        predicted = self._states @ self._transitions(round(seconds, 3))
        if scores is None:
            self._states = predicted / predicted.sum(-1, keepdims=True)
            return by_phase(self._states, len(self._spent)).mean(0)
        shown = min(seconds, 2 * settings.cell_seconds)  # one frame cannot speak for a long gap
        offset = estimate_offset(self._spent, self._totals, snr.signal, settings.online_shrinkage, settings)
        emissions = settings.online_gain * to_emissions(scores - offset + self._shifts, snr, shown, settings)
        self._states, _ = forward_step(predicted, likelihood(emissions))
        belief = by_phase(self._states, len(scores)).mean(0)
        self._spent += shown * belief
        self._totals += shown * np.outer(belief, scores)
        return belief
