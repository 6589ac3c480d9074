"""Which phase may follow which: from the procedure file, overruled by a site's labels."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Timeline
from alf_surg.workflow.settings import OrderSettings


class Order(NamedTuple):
    """A Markov chain over segments. Each row of `moves` sums to one with that phase's `end`."""

    start: Floats
    moves: Floats
    end: Floats


def phase_order(
    procedure: Procedure,
    labels: Iterable[Timeline] = (),
    settings: OrderSettings = OrderSettings(),
    places: Floats | None = None,
) -> Order:
    """Going from one phase to another is likely if it comes first and no phase that must occur lies between.

    If the procedure gives no order, `places` hint at one: where in operations each phase's labels lie, from 0 to 1.
    """
    timelines, count = list(labels), len(procedure.phases)
    anytime = np.array([phase.anytime for phase in procedure.phases])
    left_out = np.where([p.optional for p in procedure.phases], settings.optional_left_out, settings.required_left_out)

    # The last row is the recording's start, which precedes all; the last column its end.
    before = np.ones((count + 1, count + 1))
    before[:count, :count] = precedence(procedure, timelines, settings, places)
    in_the_way = before[:, None, :count] * before[:count].T[None] * (1 - left_out) * ~anytime
    weights = before * (1 - in_the_way).prod(-1)

    weights[:, :count][:, anytime] = settings.interrupted * weights.sum(1, keepdims=True)
    weights[:count][anytime] = 1.0
    weights[:count, :count] += settings.returned * _shares(weights)[:count, :count].T
    weights = _shares(weights + settings.unforeseen)
    weights[:count, :count] += _moves_seen(procedure.names, timelines, settings) / settings.file_worth
    weights = _shares(weights)
    return Order(weights[count, :count], weights[:count, :count], weights[:count, count])


def precedence(
    procedure: Procedure, labels: Sequence[Timeline], settings: OrderSettings, places: Floats | None = None
) -> Floats:
    """The probability that the row's phase comes before the column's."""
    count = len(procedure.phases)
    filed = np.triu(np.ones((count, count)), 1) if procedure.ordered else np.full((count, count), 0.5)
    if places is not None and not procedure.ordered:
        filed = np.nan_to_num(0.5 + 0.499 * np.tanh((places - places[:, None]) / (2 * settings.place_spread)), nan=0.5)
    for index, phase in enumerate(procedure.phases if procedure.ordered else ()):
        for name in phase.swaps_with:
            first, second = sorted([index, procedure.names.index(str(procedure.find(name)))])
            filed[first, second], filed[second, first] = 1 - settings.swapped, settings.swapped

    seen = sum((_seen_before(procedure.names, timeline) for timeline in labels), np.zeros((count, count)))
    upheld = procedure.ordered & (((seen - seen.T) * (filed - 0.5) >= 0) | (filed * filed.T > 0))
    worth = np.where(upheld, settings.file_worth, settings.guess_worth)
    return (worth * filed + seen) / (worth + seen + seen.T) * (1 - np.eye(count))


def _seen_before(phases: Sequence[str], timeline: Timeline) -> Floats:
    """One recording's vote on each pair of its phases, split if they alternate."""
    first, last = np.full(len(phases), np.inf), np.full(len(phases), -np.inf)
    for segment in timeline:
        if segment.phase in phases:
            index = phases.index(segment.phase)
            first[index], last[index] = min(first[index], segment.start), max(last[index], segment.start)
    precedes = (first[:, None] < last[None]).astype(float)
    return precedes / np.maximum(precedes + precedes.T, 1)


def _moves_seen(phases: Sequence[str], labels: Sequence[Timeline], settings: OrderSettings) -> Floats:
    """How often one labelled stretch leads straight into another."""
    counts = np.zeros((len(phases), len(phases)))
    for left, right in (pair for timeline in labels for pair in pairwise(timeline)):
        if right.start - left.end <= settings.touching_seconds and left.phase in phases and right.phase in phases:
            counts[phases.index(left.phase), phases.index(right.phase)] += 1
    return counts


def _shares(weights: Floats) -> Floats:
    """Rows that sum to one, with no move from a phase to itself."""
    moves = weights * (1 - np.eye(len(weights)))
    return moves / np.maximum(moves.sum(1, keepdims=True), 1e-300)
