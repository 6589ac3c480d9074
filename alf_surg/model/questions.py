"""Which moment to ask a person about: the one whose answer would settle most of what is still open.

Doubt is measured on drawn timelines. A decoder can be sure and wrong, so some of their boundaries are made to slip.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import UNLABELED, Timeline, is_moment, on_screen
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.threads import on_one_core
from alf_surg.model.decoding import decode
from alf_surg.model.draws import Draws, slipped
from alf_surg.model.modeling import AlfSurgForPhaseRecognition

SLIPPING = 0.15
"""The share of the drawn boundaries that slip."""
MISTAKES = 0.02
"""How often an answer is taken to name the phase next door."""
ENOUGH = 0.002
"""The gain, as a share of F1, below which a question is not worth asking. It is halved once the model was wrong."""
UNCLEAR_SECONDS = 10.0
"""How far around a moment that a person could not tell nothing more is asked. In a short recording it is less."""


class Assessment(NamedTuple):
    timeline: Timeline
    question: float | None
    open_seconds: float


class Reviewer:
    """One recording, scored once, to be decoded again for each set of labels."""

    def __init__(self, model: AlfSurgForPhaseRecognition, frames: Embeddings, scores: Floats) -> None:
        self.model, self.frames, self.scores = model, replace(frames, patches=None), scores
        self._procedure, self._unaided = model.config.get_procedure(), decode(model, frames, self.scores)[0]

    @on_one_core()
    def assess(self, labels: Timeline, unclear: Sequence[float] = (), confirmed: Sequence[float] = ()) -> Assessment:
        timeline, draws = decode(self.model, self.frames, self.scores, labels)
        if draws is None:
            return Assessment(timeline, None, 0.0)
        overruled = draws.choice != self._unaided.indices_at(draws.times, timeline.phases)
        doubt = measure_doubt(draws._replace(paths=slipped(draws, SLIPPING, overruled)))
        moments, gains = draws.times, doubt.gains * np.isin(draws.times, timeline.times)
        for moment in unclear:
            gains[np.abs(moments - moment) <= min(UNCLEAR_SECONDS, timeline.end / 100)] = 0
        if labels.segments:
            starts, again = np.array([row.start for row in labels]), self._doubt_answers(labels, timeline, confirmed)
            moments, gains = np.append(moments, starts), np.append(gains, again)
        worth_asking = gains.max() > ENOUGH / (1 + overruled[draws.fixed != UNLABELED].any())
        return Assessment(timeline, float(moments[gains.argmax()]) if worth_asking else None, doubt.seconds)

    def _doubt_answers(self, labels: Timeline, timeline: Timeline, confirmed: Sequence[float]) -> Floats:
        """The gain of asking each again. One that contradicts the others comes before all else."""
        starts = np.array([row.start for row in labels])
        answered = labels.indices_at(starts, timeline.phases)
        unsure = ~np.isin(starts, confirmed) & list(map(is_moment, labels))
        unaided = self._unaided
        known = unaided.probabilities if len(unaided.times) else np.zeros((1, len(timeline.phases)))
        expected = known[on_screen(unaided.times, starts), answered]
        clashes = out_of_order(answered, unsure, self._procedure)
        lone = np.pad((answered[:-2] == answered[2:]) & (answered[1:-1] != answered[2:]), 1)[: len(answered)]
        clashes += lone & (expected < MISTAKES)
        durations = np.array([timeline.durations().get(phase, 0) for phase in timeline.phases])
        again = gains_of_asking_again(starts, answered, durations, timeline.end) * (1 - expected)
        return np.where(unsure, np.where(clashes, clashes + 1 - expected, again), 0.0)


class Doubt(NamedTuple):
    """Losses are shares of macro F1, so that a short phase counts as much as a long one."""

    gains: Floats
    """For each piece of time, the loss that knowing its phase would remove."""
    seconds: float
    """The time that is expected to be wrong."""


def measure_doubt(draws: Draws) -> Doubt:
    """An answer's gain is the variance of the whole timeline that it explains."""
    paths, phases, lengths = draws.paths, draws.phases, draws.durations
    weights = 1 / (phases * (lengths + np.median(lengths, 0) + 4 * np.median(draws.seconds)))
    wrong = (paths != draws.choice) * draws.seconds

    # One column for each piece and phase about which the draws disagree.
    counts = np.bincount((paths + phases * np.arange(paths.shape[1])).ravel(), minlength=paths.shape[1] * phases)
    piece, phase = np.divmod(np.flatnonzero((counts > 0) & (counts < len(paths))), phases)
    shown = (paths[:, piece] == phase).astype(np.float32)
    weighted = shown * np.sqrt(weights[:, phase] * draws.seconds[piece], dtype=np.float32)
    weighted -= weighted.mean(0)
    explained = ((weighted @ weighted.T) @ shown * shown).sum(0) / shown.sum(0) / len(paths)
    return Doubt(np.bincount(piece, explained, paths.shape[1]).astype(float), float(wrong.sum(1).mean()))


def out_of_order(answered: Indices, unsure: Flags, procedure: Procedure) -> Indices:
    """For phases by time: with how many others each breaks the procedure's order. What is sure may break it."""
    allowed = np.triu(np.ones((len(procedure.phases),) * 2, bool)) | (not procedure.ordered)
    for index, phase in enumerate(procedure.phases):
        others = (
            slice(None) if phase.anytime else [procedure.names.index(str(procedure.find(n))) for n in phase.swaps_with]
        )
        allowed[index, others] = allowed[others, index] = True
    clashes = np.triu(~allowed[np.ix_(answered, answered)], 1)
    unusual = np.flatnonzero(~unsure & ((clashes | clashes.T).sum(0) > 1))
    clashes[unusual] = clashes[:, unusual] = False
    return clashes.sum(0) + clashes.sum(1)


def gains_of_asking_again(times: Floats, answered: Indices, durations: Floats, end: float) -> Floats:
    """For each label: a boundary that the answers on one side have pressed up against it may lie beyond it."""
    gaps = np.diff(times, prepend=0, append=end)
    differs: Flags = np.diff(answered, prepend=answered[:1], append=answered[-1:]) != 0
    ahead = np.minimum(*(np.where(differs[side], gaps[side], np.inf) for side in (slice(-1), slice(1, None))))
    behind = gaps[:-1] + gaps[1:] - np.minimum(ahead, end)
    odds = MISTAKES * behind.clip(0) / ahead
    return odds / (1 + odds) * behind / 2.5 / (len(durations) * (durations[answered] + behind / 4 + 1e-9))
