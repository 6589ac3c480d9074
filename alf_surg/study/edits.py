"""What a person meant by editing a result in a spreadsheet or an annotation tool."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from alf_surg.core.errors import FileError
from alf_surg.core.procedure import Procedure, name_key
from alf_surg.core.timeline import NOT_SURGERY, Segment
from alf_surg.labels.bind import bind
from alf_surg.labels.formats import read_grids
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row, Sheet, listed
from alf_surg.labels.video_names import plain_names
from alf_surg.labels.write import COLUMNS
from alf_surg.study.case import Case
from alf_surg.study.history import Change
from alf_surg.study.spans import Span, outside, paint, spans_of, under

AnyRow = TypeVar("AnyRow", Row, Segment)
EDITED = "Edited "
"""How the history's name for such an edit begins."""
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


def strokes_in(
    sheets: list[Sheet],
    case: Case,
    shown: Mapping[Segment, int],
    changes: Sequence[Change],
    procedure: Procedure | None,
) -> list[Span]:
    """The labels that an edited file adds and takes away.

    It may have lain open while the study moved on. `shown` has every row that it ever held, with the line of the
    history at which it came. So old guesses are no edits, and labels that its editor never saw give way only to edits.
    """
    rows, labels = (
        [row for sheet in sheets for row in sheet.rows if row.reason in ("", NOT_SURGERY)],
        spans_of(case.labels),
    )
    own = [Segment(start, end, phase or "") for start, end, phase in labels]
    guesses = [row for row in shown if row.confidence is not None]
    changed = _unmatched(rows, [*guesses, *own])
    new = _unmatched(changed, shown)
    said, restated = (_bound(sheets[0], each, case, procedure) for each in (new, [r for r in changed if r not in new]))

    covered = paint([], [Span(row.start, row.end, row.phase) for row in rows if row.start < row.end])
    is_table = all(sheet.path.suffix in (".csv", ".xlsx") for sheet in sheets)  # exports hold no excluded time
    deleted = outside(_unmatched(own if is_table else case.labels.segments, rows), covered)
    erased = [Span(row.start, row.end, None) for row in deleted if row.duration > EXPORT_STEP]

    opened = max((shown[row] for row in shown.keys() - _unmatched(list(shown), rows)), default=0)
    later = (each for each in changes if each.number > opened and not each.what.startswith(EDITED))
    unseen = [
        piece for each in later for start, end, _ in each.labels.get(case.id, ()) for piece in under(labels, start, end)
    ]
    guessed = paint([], [Span(row.start, row.end, row.phase) for row in guesses])
    cleared = [span for span in erased if under(guessed, span.start, span.end)]  # even an older file had a row there
    return [*erased, *restated, *unseen, *cleared, *_handed_over(said, case.timeline.segments, covered), *said]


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


def _bound(sheet: Sheet, rows: list[Row], case: Case, procedure: Procedure | None) -> list[Span]:
    """The rows as a person's labels of this recording."""
    if not rows:
        return []
    sheet = replace(sheet, rows=[row._replace(video=case.name, confidence=None) for row in rows])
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
