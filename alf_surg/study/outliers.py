"""The recordings that stand out from a study's others, in the length or the order of their phases."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import clock
from alf_surg.study.case import Case

FEWEST = 4
"""Fewer recordings say nothing about what is usual."""
RARE = 0.25
DEVIATIONS = 2.5
LEAST_SPREAD = 0.28
"""Of log lengths. However alike the others are, an unusual length is over twice the median or under half of it."""


def unusual(cases: Sequence[Case], procedure: Procedure | None) -> dict[str, list[str]]:
    """What is unusual about each such recording, by its name."""
    found = defaultdict(list)
    for name, finding in (*_lengths(cases), *_orders(cases, procedure)):
        found[name].append(finding)
    return {case.name: found[case.name] for case in cases if case.name in found}


def _lengths(cases: Sequence[Case]) -> Iterator[tuple[str, str]]:
    """Judged on a log scale, by the median and the median deviation from it."""
    durations = {case.name: case.timeline.durations() for case in cases}
    for phase in dict.fromkeys(phase for each in durations.values() for phase in each) if len(cases) >= FEWEST else ():
        seconds = {name: each[phase] for name, each in durations.items() if phase in each}
        if len(seconds) >= (1 - RARE) * len(cases):
            yield from ((name, f"No {phase}") for name in durations if name not in seconds)
        median = float(np.median(list(seconds.values())))
        distances = np.abs(np.log(np.divide(list(seconds.values()), median)))
        limit = DEVIATIONS * max(1.4826 * float(np.median(distances)), LEAST_SPREAD)
        for (name, own), distance in zip(seconds.items(), distances, strict=True):
            if distance > limit and len(seconds) >= FEWEST:
                yield name, f"{phase} takes {clock(own)}, where the median is {clock(median)}"


def _orders(cases: Sequence[Case], procedure: Procedure | None) -> Iterator[tuple[str, str]]:
    """A step back in the usual order, unless many recordings take it or the procedure allows it."""
    places, free = defaultdict(list), set[tuple[str, str]]()
    for case in cases if len(cases) >= FEWEST else ():
        for row in case.timeline:
            places[row.phase].append(row.start / case.timeline.end)
    rank = {phase: float(np.median(own)) for phase, own in places.items()}
    if procedure and procedure.ordered:
        rank = {phase.name: place for place, phase in enumerate(procedure.phases) if not phase.anytime}
        free = {(phase.name, procedure.find(other) or "") for phase in procedure.phases for other in phase.swaps_with}
    steps = {
        case.name: [
            (before, after)
            for before, after in dict.fromkeys(pairwise(row.phase for row in case.timeline if row.phase in rank))
            if rank[after] < rank[before] and not {(before, after), (after, before)} & free
        ]
        for case in cases
    }
    counts = Counter(step for own in steps.values() for step in own)
    for name, own in steps.items():
        yield from ((name, f"{b} comes after {a}") for a, b in own if counts[a, b] <= max(1, RARE * len(cases)))
