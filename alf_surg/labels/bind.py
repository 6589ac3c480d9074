"""The one step from rows to timelines. It collects what is wrong rather than stopping, so `check` can tell it all."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import MOMENT_SECONDS, NOT_SURGERY, Exclusion, Segment, Timeline, clock
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.phases import match_phases, why_unknown
from alf_surg.labels.placing import MAX_OVERRUN, place
from alf_surg.labels.rows import TO_THE_END, Row, Sheet
from alf_surg.labels.stamps import drop_stale

TWO_FRAMES = 0.085
"""Seconds: two frames of ordinary video. A mismatch this small passes in silence."""
MAX_HOURS = 48
_LATEST = MAX_HOURS * 3600
_HINTS = {
    "frames": "Is it the right video, and do the frames come {rate:g} to a second (--rate)?",
    "h:mm:ss": "Times count from the video's start. If a spreadsheet made 12:30 into 12:30:00, use --unit mm:ss.",
}


@dataclass
class Case:
    """What the labels say of one recording."""

    name: str
    recording: Recording | None
    sheets: list[Sheet]
    segments: list[Segment] = field(default_factory=list)
    excluded: list[Exclusion] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why these labels cannot be used."""
    notes: list[str] = field(default_factory=list)
    """What was trimmed or left out."""

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.name, tuple(self.segments), excluded=tuple(self.excluded))


class Binding(NamedTuple):
    cases: list[Case]
    strangers: list[str]
    """The videos that have rows but were not given."""


class _Entry(NamedTuple):
    start: float
    end: float
    phase: str
    row: Row
    sheet: Sheet


def bind(
    sheets: Sequence[Sheet],
    recordings: Sequence[Recording] | None,
    procedure: Procedure | None,
    options: LabelOptions | None = None,
) -> Binding:
    placed, options = place(sheets, recordings), options or LabelOptions()
    for sheet in chain.from_iterable(placed.sheets.values()):
        _refuse_impossible_rows(sheet)
    by_name = {recording.name: recording for recording in recordings or ()}
    cases = [Case(name, by_name.get(name), drop_stale(name, own)) for name, own in placed.sheets.items()]
    rows = [row for case in cases for sheet in case.sheets for row in sheet.rows]
    predicted = {row.phase for row in rows if row.confidence is not None}
    phases = match_phases((row.phase for row in rows), procedure, options, predicted)
    for case in cases:
        if procedure:
            case.errors.extend(_unknown_phases(case, phases, procedure, options.first_id))
        entries = _within_recording(case, sorted(_entries(case, phases), key=lambda entry: entry[:2]))
        _join(case, [entry for entry in entries if entry.phase != NOT_SURGERY])
        _exclude(case, [entry for entry in entries if entry.phase == NOT_SURGERY])
    return Binding(cases, placed.strangers)


def slack(recording: Recording, sheet: Sheet) -> float:
    """Two frames of the video or of the labels, whichever are longer."""
    return max(TWO_FRAMES, 2 * sheet.step, 2 / recording.rate if recording.rate else 0.0) + 1e-6


def _refuse_impossible_rows(sheet: Sheet) -> None:
    for row in sheet.rows:
        if not 0 <= row.start < 1e15:
            raise AlfSurgError(f"{sheet.where(row)}: starts at {row.start:g}, which is outside any recording.")
        if not row.start <= row.end:
            raise AlfSurgError(f"{sheet.where(row)}: ends at {row.end:g}, before it starts at {row.start:g}.")
        if row.confidence is not None and not 0 <= row.confidence <= 1:
            raise AlfSurgError(f"{sheet.where(row)}: its confidence, {row.confidence:g}, is not between 0 and 1.")


def _unknown_phases(
    case: Case, phases: Mapping[str, str | None], procedure: Procedure, first_id: int | None
) -> Iterator[str]:
    seen = set()
    for sheet in case.sheets:
        for row in sheet.rows:
            if phases[row.phase] is None and row.phase not in seen:
                seen.add(row.phase)
                yield f"{sheet.where(row)}: {why_unknown(row.phase, procedure, first_id)}"


def _entries(case: Case, phases: Mapping[str, str | None]) -> Iterator[_Entry]:
    """The rows that say something, each with its phase and a definite end. One that has no length labels a moment."""
    rows = [(sheet, row) for sheet in case.sheets for row in sheet.rows if phases[row.phase] != ""]
    moments = {row.start for _, row in rows if row.start == row.end}
    edges = {time for _, row in rows if row.start < row.end for time in (row.start, row.end)} if moments else set()
    stops = sorted({*moments, *edges, case.recording.duration if case.recording else _LATEST, TO_THE_END})
    for sheet, row in rows:
        end = row.end
        if end == TO_THE_END and case.recording is None:
            case.errors.append(
                f"{sheet.where(row)}: {row.phase!r} lasts to the end of {case.name}, whose length is not known. "
                "Give the video, or add a last row with the time at which it ends and `End` as its phase."
            )
            continue
        if end == TO_THE_END and case.recording:
            end = max(case.recording.duration, row.start + 1e-6)
        if end == row.start and end not in edges:
            end = min(end + MOMENT_SECONDS, stops[bisect_right(stops, end)])
        if (end := round(end, 6)) > (start := round(row.start, 6)):
            yield _Entry(start, end, phases[row.phase] or row.phase, row, sheet)
        else:
            case.notes.append(f"{sheet.where(row)}: ends where it starts, and is left out.")


def _within_recording(case: Case, entries: list[_Entry]) -> list[_Entry]:
    """Trim what runs past the end: in silence for a frame or two, with a note up to 5%, and as an error beyond."""
    duration = case.recording.duration if case.recording else _LATEST
    last = max(entries, key=lambda entry: entry.end, default=None)
    if last is None or last.end <= duration:
        return entries
    sheet, over = last.sheet, last.end - duration
    hint = _HINTS.get(sheet.unit, "Is it the right video, and is the unit right (--unit)?").format(rate=sheet.rate)
    problem = f"{sheet.where(last.row)}: the labels of {case.name} run to {last.end:g} s ({clock(min(last.end, 1e9))})"
    if case.recording is None:
        case.errors.append(f"{problem}, past the {MAX_HOURS} hours that a recording may last. {hint}")
    elif over > slack(case.recording, sheet):
        problem += f", but the video ends at {duration:g} s ({clock(duration)})."
        if over > MAX_OVERRUN * duration + 1e-6:
            case.errors.append(f"{problem} {hint}")
        else:
            case.notes.append(f"{problem} The last {over:.3g} s were trimmed.")
    return [entry._replace(end=min(entry.end, duration)) for entry in entries if entry.start < duration]


def _join(case: Case, entries: list[_Entry]) -> None:
    """Make segments of rows in time order. Rows of one phase that touch or overlap become one."""
    segments, reaching = case.segments, None  # `reaching` is the row that ends latest so far
    for entry in entries:
        start, end, phase, row, _ = entry
        if reaching and start <= reaching.end:
            last = segments[-1]
            if phase == last.phase and row.confidence == last.confidence:
                start = segments.pop().start if end > last.end else start
            elif phase == last.phase or start == last.end:
                start = last.end
            elif last.end - start <= TWO_FRAMES and last.start < start and last.end < end:
                segments[-1] = replace(last, end=start)
            else:
                case.errors.append(_overlap(case.name, reaching, entry))
                start = last.end
            if end <= last.end:
                continue
        segments.append(Segment(start, end, phase, row.confidence))
        reaching = entry


def _exclude(case: Case, entries: list[_Entry]) -> None:
    """Time that is not surgery may lie over a phase. Rows with one reason that touch or overlap become one."""
    for start, end, _, row, _ in entries:
        new = Exclusion(start, end, row.reason or NOT_SURGERY)
        if case.excluded and (last := case.excluded[-1]).reason == new.reason and start <= last.end:
            new = replace(case.excluded.pop(), end=max(end, last.end))
        case.excluded.append(new)


def _overlap(video: str, first: _Entry, second: _Entry) -> str:
    if str(first.sheet) == str(second.sheet):
        rows = f"{first.sheet}: {first.sheet.noun}s {first.row.place} and {second.row.place}"
    else:
        rows = f"{first.sheet.where(first.row)} and {second.sheet.where(second.row)}"
    return (
        f"{rows} overlap in {video} from {second.start:g} s to {min(first.end, second.end):g} s "
        f"and disagree: {first.phase!r} and {second.phase!r}."
    )
