"""The time in each phase of one recording, with how sure it is."""

from typing import NamedTuple

from alf_surg.core.timeline import Timeline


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
