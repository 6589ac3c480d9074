"""Decoding as the operation goes on: from the past alone, at the same cost for every frame."""

from functools import lru_cache

import numpy as np

from alf_surg.workflow.arrays import Floats
from alf_surg.workflow.cells import CELL_SECONDS
from alf_surg.workflow.decoders import by_phase, forward_step, likelihood
from alf_surg.workflow.evidence import estimate_offset, to_evidence
from alf_surg.workflow.site import Site

LATE_START = 0.05
"""The probability that a feed joins an operation under way."""
CAUTION = 0.5
HASTE = 2.0
"""Evidence counts this much more than offline. A live answer that waits to be sure is wrong while it waits."""


class Tracker:
    """A forward filter that learns the operation's offset as it goes."""

    def __init__(self, site: Site) -> None:
        self.site, self.chain = site, site.chain(LATE_START)
        self._moves = lru_cache(maxsize=8)(self.chain.step)
        self._shifts = site.hedges + site.favour
        self.reset()

    def reset(self) -> None:
        """Forget the operation so far."""
        phases = len(self.site.shares)
        self._states = np.tile(self.chain.start(), (len(self._shifts), 1))
        self._spent, self._totals = np.zeros(phases), np.zeros((phases, phases))

    def step(self, scores: Floats | None, seconds: float) -> Floats:
        """The belief in each phase, given a frame's scores and the time since the last. None proves nothing."""
        predicted = self._states @ self._moves(round(seconds, 3))
        if scores is None:
            self._states = predicted / predicted.sum(-1, keepdims=True)
            return by_phase(self._states).mean(0)
        shown, clarity = min(seconds, 2 * CELL_SECONDS), self.site.clarity  # one frame cannot speak for a long gap
        offset = estimate_offset(self._spent, self._totals, clarity.signal, CAUTION)
        evidence = HASTE * to_evidence(scores - offset + self._shifts, clarity, shown)
        self._states, _ = forward_step(predicted, likelihood(evidence))
        belief = by_phase(self._states).mean(0)
        self._spent += shown * belief
        self._totals += shown * np.outer(belief, scores)
        return belief
