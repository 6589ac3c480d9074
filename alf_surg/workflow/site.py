"""What the decoder knows about a site."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from alf_surg.core.arrays import Floats
from alf_surg.workflow.emission import SignalToNoise
from alf_surg.workflow.hmm import HMM
from alf_surg.workflow.order import Order
from alf_surg.workflow.settings import HMMSettings


class Site(NamedTuple):
    """Statistics in the shapes of `shapes`. None is a single frame's."""

    settings: HMMSettings
    signal: Floats
    noise: Floats
    """With `signal`, the scores' `SignalToNoise` on recordings that they were not fitted on."""
    confusion: Floats
    """`phases phases`, in signals: how far the column's score stands in the row's phase from where it would, if each
    phase raised its own score alone."""
    shares: Floats
    """Of an operation's time."""
    seconds: Floats
    """An operation's usual length."""
    visits: Floats
    """How often a recording enters each phase. It is 1 unless the steps repeat."""
    start: Floats
    moves: Floats
    end: Floats
    trust: Floats
    """From 0 with one labelled stretch a phase, towards 1 with many."""
    means: Floats
    """Each phase's mean embedding."""
    variance: Floats
    """The embeddings' total variance, with every phase counting alike."""
    shows_blank: Floats
    """1 if some phase was shown by blank frames alone, so that they mean something here."""

    @staticmethod
    def shapes(phases: int, dim: int) -> dict[str, list[int]]:
        arrays = {name: [phases] for name in ("shares", "visits", "start", "end")}
        arrays |= {"moves": [phases, phases], "confusion": [phases, phases], "means": [phases, dim]}
        return {name: arrays.get(name, []) for name in Site._fields[1:]}

    @property
    def snr(self) -> SignalToNoise:
        return SignalToNoise(float(self.signal), float(self.noise))

    @property
    def patterns(self) -> Floats:
        """`phases phases`, in signals: the scores to expect in each phase."""
        return np.eye(len(self.shares)) - 1 / len(self.shares) + self.confusion

    @property
    def log_prior(self) -> Floats:
        return self.settings.prior_weight * np.log(self.shares)

    def perturbations(self, error: float) -> Floats:
        """`ensemble phases` shifts that make each phase's score too high in half of them, and too low in the rest.

        An error that lasts a whole recording does not average out, so one decoding is far too sure of its
        boundaries. The mean belief over these shifts is not.
        """
        count, size = self.settings.ensemble, error * (2 - float(self.trust)) ** 0.5
        if not error:
            return np.zeros((1, len(self.shares)))
        return size * linalg.hadamard(count)[:, 1 + np.arange(len(self.shares)) % (count - 1)]

    def seconds_spent(self, duration: float | None = None) -> Floats:
        """In each phase, in an operation of this length. Time beyond the usual goes mostly to the long phases."""
        usual, elastic = float(self.seconds), self.shares.astype(float) ** self.settings.elasticity
        extra = 0 if duration is None else duration - usual
        return self.shares.astype(float) * (usual + min(extra, 0)) + max(extra, 0) * elastic / elastic.sum()

    def hmm(self, cut: float, duration: float | None = None) -> HMM:
        """Of an operation of this length, or else of the usual one. More of a cycle is more turns, not slower ones."""
        slower = (self.seconds_spent(duration) / self.seconds_spent()) ** (1 / max(1.0, float(self.visits.mean())))
        stays = self.seconds_spent() * slower / self.visits
        return HMM(Order(self.start, self.moves, self.end), stays, cut, self.settings)
