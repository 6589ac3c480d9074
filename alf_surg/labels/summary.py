"""What `check` tells of each recording and each phase, and where labels contradict their procedure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, groupby
from typing import NamedTuple

from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Exclusion, Segment, Timeline, clock
from alf_surg.labels.bind import Case, slack
from alf_surg.labels.rows import MINUTES_OR_HOURS, Sheet

ODD_LENGTH = 3
"""A phase is doubted this many times outside its usual range, once a slow or quick operation is allowed for."""
_UNITS = {"s": "seconds", "ms": "milliseconds", "min": "minutes", "h": "hours", MINUTES_OR_HOURS: "mm:ss"}


@dataclass(frozen=True)
class RecordingSummary:
    recording: Recording
    labels: Timeline
    read_as: tuple[str, ...]
    """The format, unit and rate that each of its label files was taken to have."""
    gaps: tuple[tuple[float, float], ...]
    """Unlabelled stretches of more than a frame or two, the start and the end included."""
    errors: tuple[str, ...]
    """Overlaps, unknown names and overruns, which `fit` would refuse; and damage to the video."""
    doubts: tuple[str, ...]
    """Labels that go against the procedure's order or usual lengths, as an unusual operation's may."""
    notes: tuple[str, ...]


class Examples(NamedTuple):
    """How much a phase has to learn from."""

    stretches: int
    seconds: float
    recordings: int


def summarize(recording: Recording, case: Case, procedure: Procedure | None) -> RecordingSummary:
    said: list[Segment | Exclusion] = [*case.segments, *case.excluded]
    edges = [(0.0, 0.0), *sorted((each.start, each.end) for each in said), (recording.duration,) * 2]
    least = max((slack(recording, sheet) for sheet in case.sheets), default=0.0)
    reached = accumulate((end for _, end in edges), max)
    gaps = tuple((end, start) for end, (start, _) in zip(reached, edges[1:], strict=False) if start - end > least)
    read_as = tuple(dict.fromkeys(map(_read_as, case.sheets)))
    doubts = (
        [*_out_of_order(case.segments, procedure), *_odd_lengths(case.segments, procedure, recording.duration)]
        if procedure
        else []
    )
    return RecordingSummary(
        recording, case.timeline, read_as, gaps, tuple(case.errors), tuple(doubts), tuple(case.notes)
    )


def count_examples(cases: Sequence[Case], procedure: Procedure | None) -> dict[str, Examples]:
    """For each of the procedure's phases, or else for each that occurs."""
    found: dict[str, list[tuple[str, Segment]]] = defaultdict(list)
    for case in cases:
        for segment in case.segments:
            found[segment.phase].append((case.name, segment))
    return {
        phase: Examples(len(found[phase]), sum(each.duration for _, each in found[phase]), len(dict(found[phase])))
        for phase in (procedure.names if procedure else list(found))
    }


def reversed_everywhere(cases: Sequence[Case], procedure: Procedure) -> list[str]:
    """Two phases that every recording labels against the order mean swapped names, or the wrong procedure."""
    seen = {pair for case in cases for pair in combinations(dict.fromkeys(each.phase for each in case.segments), 2)}
    return [
        f"{first} is always labelled before {second}, but {procedure.name} has it after. "
        "Are their names swapped? If this is your order, change the procedure."
        for first, second in sorted(seen)
        if _must_precede(second, first, procedure) and (second, first) not in seen
    ]


def _must_precede(first: str, second: str, procedure: Procedure) -> bool:
    if not procedure.ordered or not {first, second} <= set(procedure.names):
        return False
    places = [procedure.names.index(name) for name in (first, second)]
    one, other = (procedure.phases[place] for place in places)
    swap = second in map(procedure.find, one.swaps_with) or first in map(procedure.find, other.swaps_with)
    return places[0] < places[1] and not (swap or one.anytime or other.anytime)


def _out_of_order(segments: Sequence[Segment], procedure: Procedure) -> Iterator[str]:
    latest: dict[str, Segment] = {}
    for segment in segments:
        later = [each for each in latest.values() if _must_precede(segment.phase, each.phase, procedure)]
        if later and (segment.phase not in latest or later[-1].start > latest[segment.phase].start):
            yield (
                f"{segment.phase} at {clock(segment.start)} follows {later[-1].phase} at {clock(later[-1].start)}, "
                "against the procedure's order."
            )
        latest.pop(segment.phase, None)
        latest[segment.phase] = segment


def _odd_lengths(segments: Sequence[Segment], procedure: Procedure, duration: float) -> Iterator[str]:
    """Labels may cover a phase only in part. It lasts at least as long as they do, and at most until its neighbours."""
    least: dict[str, float] = defaultdict(float)
    most: dict[str, float] = defaultdict(float)
    runs = [list(run) for _, run in groupby(segments, key=lambda segment: segment.phase)]
    ends, starts = [0.0, *(run[-1].end for run in runs)], [*(run[0].start for run in runs[1:]), duration]
    for run, after, before in zip(runs, ends, starts, strict=False):
        least[run[0].phase] += run[-1].end - run[0].start
        most[run[0].phase] += before - after
    timed = {phase.name: phase.minutes for phase in procedure.phases if phase.minutes}
    pace = duration / (sum(phase.usual_seconds or 0 for phase in procedure.phases) or duration)
    for name in (name for name in least if name in timed):
        low, high = timed[name]
        if least[name] > ODD_LENGTH * 60 * high * max(pace, 1):
            yield f"{name} lasts {clock(least[name])} or more, but usually {low:g} to {high:g} minutes."
        elif most[name] < 60 * low * min(pace, 1) / ODD_LENGTH:
            yield f"{name} lasts {clock(most[name])} at most, but usually {low:g} to {high:g} minutes."


def _read_as(sheet: Sheet) -> str:
    unit = f"frames at {sheet.rate:.5g} a second" if sheet.unit == "frames" else _UNITS.get(sheet.unit, sheet.unit)
    return f"{sheet.format}, in {unit}"
