"""The time in each phase of one recording, with how sure it is."""

from dataclasses import replace
from typing import NamedTuple

from alf_surg.core.timeline import Segment, Timeline


class Duration(NamedTuple):
    seconds: float
    checked: float
    """The seconds of it that a person has labelled."""
    interval: tuple[float, float] | None
    """90%. None where the model gave no draws and some of the recording is unchecked."""


def phase_durations(timeline: Timeline) -> dict[str, Duration]:
    seconds, checked = timeline.durations(), dict[str, float]()
    for row in timeline:
        if row.confidence is None:
            checked[row.phase] = checked.get(row.phase, 0.0) + row.duration
    is_known = timeline.sampled_durations.size or all(row.confidence is None for row in timeline)
    return {
        phase: Duration(seconds.get(phase, 0.0), checked.get(phase, 0.0), interval if is_known else None)
        for phase, interval in timeline.intervals().items()
    }


def excluded_seconds(timeline: Timeline) -> dict[str, float]:
    """By reason."""
    totals: dict[str, float] = {}
    for row in timeline.excluded:
        totals[row.reason] = totals.get(row.reason, 0.0) + row.duration
    return totals


def length(timeline: Timeline) -> float:
    """To the end of its last row, excluded time included. An empty timeline is drawn as one second."""
    return max([timeline.end, *(row.end for row in timeline.excluded)]) or 1.0


def unbroken(timeline: Timeline) -> list[Segment]:
    """One segment for each run of a phase, however answers have cut it up. A person's time counts as certain."""
    runs: list[list[Segment]] = []
    for row in timeline:
        if not runs or (runs[-1][-1].end, runs[-1][-1].phase) != (row.start, row.phase):
            runs.append([])
        runs[-1].append(row)
    return list(map(_joined, runs))


def _joined(rows: list[Segment]) -> Segment:
    start, end, guesses = rows[0].start, rows[-1].end, [row for row in rows if row.confidence is not None]
    if len(rows) == 1 or not guesses:
        return replace(rows[0], end=end)
    wrong = sum(row.duration * (1 - (row.confidence or 0)) for row in guesses)
    return replace(guesses[0], start=start, end=end, confidence=1 - wrong / (end - start))
