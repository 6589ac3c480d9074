"""What a person meant by editing a result in a spreadsheet or an annotation tool."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from alf_surg.core.errors import FileError
from alf_surg.core.procedure import Procedure, name_key
from alf_surg.core.timeline import NOT_SURGERY, Segment
from alf_surg.labels.bind import bind
from alf_surg.labels.formats import read_grids
from alf_surg.labels.names import plain_names
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row, Sheet, listed
from alf_surg.labels.write import COLUMNS
from alf_surg.study.case import Case
from alf_surg.study.spans import Span, outside, paint, spans_of

AnyRow = TypeVar("AnyRow", Row, Segment)
EXPORT_STEP = 0.021
"""How far an export may move a time: half a frame of Label Studio's."""


def check_videos(sheets: list[Sheet], others: set[str]) -> None:
    """A spreadsheet may make a number or a date of a video's name, so any one name passes but another recording's."""
    names = set(plain_names({row.video for sheet in sheets for row in sheet.rows}).values())
    if len(names) > 1 or names & others:
        raise FileError(f"{sheets[0].path}: has rows about {listed(sorted(names))}. Give such a file as --labels.")


def has_own_columns(table: Path) -> bool:
    [grid] = read_grids(table, LabelOptions())
    return any(title and title.lower() not in COLUMNS for title in grid.rows[0])


def strokes_in(sheets: list[Sheet], case: Case, shown: Sequence[Segment], procedure: Procedure | None) -> list[Span]:
    """The labels that an edited file adds and takes away. `shown` holds every guess that the file has ever had.

    So a file that lay open while the study moved on neither turns old guesses into labels nor removes newer labels.
    """
    rows = [row for sheet in sheets for row in sheet.rows if row.reason in ("", NOT_SURGERY)]
    own = [Segment(start, end, phase or "") for start, end, phase in spans_of(case.labels)]
    changed = [row._replace(video=case.name, confidence=None) for row in _unmatched(rows, [*shown, *own])]
    said = _bound(replace(sheets[0], rows=changed), case, procedure) if changed else []
    covered = paint([], [Span(row.start, row.end, row.phase) for row in rows if row.start < row.end])
    is_table = all(sheet.path.suffix in (".csv", ".xlsx") for sheet in sheets)  # exports hold no excluded time
    deleted = outside(_unmatched(own if is_table else case.labels.segments, rows), covered)
    erased = [Span(row.start, row.end, None) for row in deleted if row.duration > EXPORT_STEP]
    return [*erased, *_handed_over(said, case.timeline.segments, covered), *said]


def _unmatched(rows: Sequence[AnyRow], others: Iterable[Row | Segment]) -> list[AnyRow]:
    """The rows that say something else than each of the others."""
    near = defaultdict(list)
    for other in others:
        for second in range(round(other.start) - 1, round(other.start) + 2):
            near[second, name_key(other.phase)].append(other)
    return [
        row
        for row in rows
        if not any(
            _same_time(row.start, other.start)
            and _same_time(row.end, other.end)
            and _same_confidence(row.confidence, other.confidence)
            for other in near[round(row.start), name_key(row.phase)]
        )
    ]


def _same_time(one: float, other: float) -> bool:
    """A spreadsheet that shows fewer decimals saves fewer."""
    steps = (0.5 if time == round(time) else 0.05 if time == round(time, 1) else 0 for time in (one, other))
    return abs(one - other) <= max(EXPORT_STEP, *steps)


def _same_confidence(saved: float | None, written: float | None) -> bool:
    """Raising a confidence to 1 confirms its row, as clearing it does."""
    return saved is written if saved is None or written is None else abs(saved - written) <= 0.0051


def _bound(sheet: Sheet, case: Case, procedure: Procedure | None) -> list[Span]:
    [bound] = bind([sheet], [case.recording] if case.recording else None, procedure, None).cases
    if bound.errors:
        raise FileError(bound.errors[0])
    return spans_of(bound.timeline)


def _handed_over(said: list[Span], before: Sequence[Segment], covered: list[Span]) -> Iterator[Span]:
    """Shortening one row moves a boundary: the time set free goes to its neighbour, or at either end is not surgery."""
    for position, row in enumerate(before):
        for kept in (span for span in said if span.phase == row.phase):
            if abs(kept.start - row.start) <= 0.5 and row.start < kept.end < row.end:
                freed, neighbors = replace(row, start=kept.end), before[position + 1 : position + 2]
            elif abs(kept.end - row.end) <= 0.5 and row.start < kept.start < row.end:
                freed, neighbors = replace(row, end=kept.start), before[max(position - 1, 0) : position]
            else:
                continue
            touching = [each.phase for each in neighbors if freed.end == each.start or freed.start == each.end]
            is_free = sum(piece.duration for piece in outside([freed], covered)) > freed.duration - 1
            if is_free and freed.duration > 0.5 and (touching or row.confidence is not None):
                yield Span(freed.start, freed.end, touching[0] if touching else NOT_SURGERY)
