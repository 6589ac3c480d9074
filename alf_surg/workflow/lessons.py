"""A site's recordings as one table of centred cells, which scorers are fitted on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alf_surg.core.timeline import UNLABELLED
from alf_surg.workflow.arrays import Flags, Floats, Indices
from alf_surg.workflow.examples import Example, are_whole
from alf_surg.workflow.familiarity import STRANGE_FRAME, is_unfamiliar, strangeness
from alf_surg.workflow.scorer import Moments, blend, moments
from alf_surg.workflow.site import Site

FOLDS = 4
LABEL_SHARE = 0.4
"""How much of each phase its labelled cells make up, however few they are beside the guessed ones."""
LENIENCE = 1.5
"""Means of a few labelled cells lie further from everything than the means that spreading will give."""
MAX_ROWS = 20_000
"""Of the cells, about this many teach the scorer, evenly spread. More change it little."""


class Lessons(NamedTuple):
    examples: list[Example]
    whole: Flags
    centre: Floats
    variance: float
    rows: Indices
    """Which of all examples' cells, one recording after another, the table holds."""
    vectors: Floats
    """Less their operation's own mean, which is mostly patient, lens and light; or, in a clip, less the site's."""
    marks: Floats
    folds: Indices
    earlier: Moments | None
    """Another site's."""

    @classmethod
    def gather(cls, examples: Sequence[Example], phases: int, earlier: Site | None = None) -> "Lessons":
        means, variance = _labelled_spread(examples, phases, earlier)
        kept = [one for example in examples if (one := _without_strangers(example, means, variance))]
        whole = are_whole(kept, phases)
        own = np.array([example.vectors[example.usable].mean(0) for example in kept])
        centre = (own[whole] if whole.any() else means).mean(0)
        marks = np.concatenate([example.marks(phases) for example in kept])
        rows = _thinned(marks)
        owner = np.repeat(np.arange(len(kept)), [len(example.labels) for example in kept])[rows]
        vectors = np.concatenate([example.vectors for example in kept])[rows]
        vectors -= np.where(whole[:, None], own, centre)[owner]
        theirs = earlier and Moments(earlier.means, earlier.factors.T @ earlier.factors)
        return cls(kept, whole, centre, variance, rows, vectors, marks[rows], owner % FOLDS, theirs)

    def moments(self, beliefs: Sequence[Floats] = (), without: int | None = None) -> Moments:
        """Of the labels and the beliefs. A fold that is left out lends only the labels that no other fold has."""
        inside = (self.folds != without)[:, None]
        marks = self.marks * (inside | ~(self.marks * inside).any(0))
        guesses = np.concatenate(beliefs)[self.rows] * inside if beliefs else np.zeros_like(marks)
        members = LABEL_SHARE * _columns(marks) + (1 - LABEL_SHARE) * _columns(guesses)
        own = moments(self.vectors, members)
        if self.earlier is None:
            return own
        # The other site counts as one more recording of each phase.
        recordings = np.sum([example.marks(marks.shape[1]).any(0) for example in self.examples], 0)
        return blend(own, self.earlier, 1 / (1 + recordings + 0.5 * guesses.any(0)))


def _labelled_spread(examples: Sequence[Example], phases: int, earlier: Site | None) -> tuple[Floats, float]:
    """Each phase's mean embedding, and the variance over all phases. Another site's fill what the labels lack."""
    vectors = np.concatenate([example.vectors[example.labels != UNLABELLED] for example in examples])
    marks = np.concatenate([example.marks(phases)[example.labels != UNLABELLED] for example in examples])
    means, weights = _columns(marks).T @ vectors, _columns(marks).sum(1) / marks.any(0).sum()
    # Frames have unit length, so this is the variance of single frames, however many a cell has pooled.
    variance = max(1 - float(np.square(np.average(vectors.astype(float), 0, weights)).sum()), 1e-6)
    stretches = sum(len(example.timeline.segments) for example in examples)
    variance *= 1 + 1 / max(stretches - 1, 1)  # Bessel's correction: a stretch, not a cell, is one sample
    if earlier is None:
        return means, variance
    shown = marks.sum(0) > 0
    moved = earlier.means + (means - earlier.means)[shown].mean(0)
    return np.where(shown[:, None], means, moved), max(variance, float(earlier.variance))


def _without_strangers(example: Example, means: Floats, variance: float) -> Example | None:
    """Unlabelled time outside the body teaches nothing, nor does an unlabelled recording of something else."""
    distances, labelled = strangeness(example.vectors, means, variance), example.labels != UNLABELLED
    if not labelled.any() and is_unfamiliar(distances[example.usable] / LENIENCE, example.seconds):
        return None
    return example._replace(usable=labelled | (example.usable & (distances < STRANGE_FRAME)))


def _thinned(marks: Floats) -> Indices:
    """Evenly spread rows, and besides enough of each phase's labelled ones."""
    groups = [np.arange(len(marks)), *map(np.flatnonzero, marks.T)]
    limits = [MAX_ROWS, *[MAX_ROWS // 2 // marks.shape[1]] * marks.shape[1]]
    return np.unique(
        np.concatenate([rows[:: len(rows) // most + 1] for rows, most in zip(groups, limits, strict=True)])
    )


def _columns(weights: Floats) -> Floats:
    """Each column as shares of its sum; a sum below one cell counts for that much less."""
    return weights / np.maximum(weights.sum(0), 1)
