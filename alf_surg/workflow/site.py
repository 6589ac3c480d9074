"""All that the whole-operation model knows about a site."""

from typing import NamedTuple

import numpy as np

from alf_surg.workflow.arrays import Floats
from alf_surg.workflow.chain import Chain
from alf_surg.workflow.evidence import Clarity, hedges
from alf_surg.workflow.order import Order

RANK = 128
"""How many directions of the embeddings' covariance are kept."""
FAVOUR = 0.3
"""Score for each e-fold of a phase's share: a doubtful frame leans to the phases that last long."""
DOUBT = 0.28
"""How far a phase's score may be off throughout a recording, given many labels. With few, its variance doubles."""


class Site(NamedTuple):
    """Weights and statistics, in the shapes of `shapes`. None is a single frame's."""

    centre: Floats
    """The mean embedding."""
    weights: Floats
    bias: Floats
    signal: Floats
    noise: Floats
    """With `signal`, the scores' `Clarity` on recordings that they were not fitted on."""
    shares: Floats
    """Of an operation's time."""
    seconds: Floats
    """An operation's usual length."""
    start: Floats
    moves: Floats
    end: Floats
    trust: Floats
    """From 0 with one labelled stretch a phase, towards 1 with many."""
    variance: Floats
    """The embeddings' total variance, with every phase counting alike."""
    shows_blank: Floats
    """1 if some phase was shown by blank frames alone, so that they mean something here."""
    means: Floats
    factors: Floats
    """With `means`, the `Moments` that another site can start from."""

    @staticmethod
    def shapes(phases: int, dim: int) -> dict[str, tuple[int, ...]]:
        arrays = {"centre": (dim,), "weights": (dim, phases), "moves": (phases, phases), "means": (phases, dim)}
        arrays |= {"factors": (min(RANK, dim), dim)} | dict.fromkeys(("bias", "shares", "start", "end"), (phases,))
        return {name: arrays.get(name, ()) for name in Site._fields}

    @property
    def clarity(self) -> Clarity:
        return Clarity(float(self.signal), float(self.noise))

    @property
    def favour(self) -> Floats:
        return FAVOUR * np.log(self.shares)

    @property
    def hedges(self) -> Floats:
        return hedges(len(self.shares), DOUBT * (2 - float(self.trust)) ** 0.5)

    def score(self, vectors: Floats) -> Floats:
        """`frames phases` scores, which average zero over an operation whose phases are equally long."""
        return (vectors @ self.weights - self.centre @ self.weights + self.bias).astype(float)

    def chain(self, cut: float, seconds: float | None = None) -> Chain:
        """The phases of an operation of this length, or else of the usual one."""
        length = float(self.seconds) if seconds is None else seconds
        return Chain(Order(self.start, self.moves, self.end), self.shares.astype(float) * length, cut)
