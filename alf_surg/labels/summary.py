"""What `check` tells of each recording and each phase."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Exclusion, Segment, Timeline
from alf_surg.labels.bind import Case, slack
from alf_surg.labels.rows import MINUTES_OR_HOURS, Sheet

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
    """Overlaps, unknown names and overruns: what `fit` would refuse."""
    notes: tuple[str, ...]


class Examples(NamedTuple):
    """How much a phase has to learn from."""

    stretches: int
    seconds: float
    recordings: int


def summarise(recording: Recording, case: Case | None) -> RecordingSummary:
    case = case or Case(recording.name, recording, [])
    said: list[Segment | Exclusion] = [*case.segments, *case.excluded]
    edges = [(0.0, 0.0), *sorted((each.start, each.end) for each in said), (recording.duration,) * 2]
    least = max((slack(recording, sheet) for sheet in case.sheets), default=0.0)
    reached = accumulate((end for _, end in edges), max)
    gaps = tuple((end, start) for end, (start, _) in zip(reached, edges[1:], strict=False) if start - end > least)
    read_as = tuple(dict.fromkeys(map(_read_as, case.sheets)))
    return RecordingSummary(recording, case.timeline, read_as, gaps, tuple(case.errors), tuple(case.notes))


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


def _read_as(sheet: Sheet) -> str:
    unit = f"frames at {sheet.rate:.5g} a second" if sheet.unit == "frames" else _UNITS.get(sheet.unit, sheet.unit)
    return f"{sheet.format}, in {unit}"
