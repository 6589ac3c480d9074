"""From a belief about each frame to a `Timeline`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.timeline import Segment, runs

DOUBT = 0.8
"""A moment with less confidence than this is doubtful."""


class Decision(NamedTuple):
    """What was decided for each embedded frame, which holds until the next one."""

    edges: NDArray[np.float64]
    """The frames' times, then the end of the recording."""
    choice: NDArray[np.int64]
    confidence: NDArray[np.float64]
    unfamiliar: bool = False


def frame_edges(times: NDArray[np.float64], duration: float) -> NDArray[np.float64]:
    return np.concatenate([[0.0], times[1:], [duration]])


def segments(decision: Decision, phases: Sequence[str]) -> tuple[Segment, ...]:
    """One segment for each run of a phase."""
    return tuple(_merged(decision, phases, runs(decision.choice)))


def moments(decision: Decision, phases: Sequence[str]) -> tuple[Segment, ...]:
    """One segment for each frame."""
    edges, names = decision.edges.tolist(), (phases[index] for index in decision.choice)
    return tuple(map(Segment, edges[:-1], edges[1:], names, decision.confidence.round(3).tolist()))


def doubts(decision: Decision, phases: Sequence[str]) -> tuple[Segment, ...]:
    """One segment for each run of a phase in which confidence is low."""
    doubted = np.where(decision.confidence < DOUBT, decision.choice, -1)
    return tuple(_merged(decision, phases, [run for run in runs(doubted) if doubted[run[0]] >= 0]))


def _merged(decision: Decision, phases: Sequence[str], spans: list[tuple[int, int]]) -> Iterator[Segment]:
    sure_seconds = np.concatenate([[0], np.cumsum(np.diff(decision.edges) * decision.confidence)]).tolist()
    edges = decision.edges.tolist()
    for first, past in spans:
        confidence = (sure_seconds[past] - sure_seconds[first]) / max(edges[past] - edges[first], 1e-9)
        yield Segment(edges[first], edges[past], phases[decision.choice[first]], round(confidence, 3))
