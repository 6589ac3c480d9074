"""Rows that have no end: one a frame, as in Cholec80, one at each change of phase, or single moments."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from statistics import median_low

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import name_key
from alf_surg.labels.formats.columns import Column
from alf_surg.labels.rows import TO_THE_END, Row, Sheet, by_video, listed
from alf_surg.labels.video_names import plain_names

PICTURE = re.compile(r"(.*?)[_\-/\\]?(?<!\d)(\d+)\.(?:png|jpe?g)", re.IGNORECASE)
"""A picture's name, as its video and its number."""
LONGEST_STEP = 10
"""Seconds. Rows at steady times that lie further apart are single moments, and say nothing of the time between."""
_THE_END = re.compile(r"(end|ende|fin|stop|finish)(of(the)?(operation|surgery|procedure|video|recording|case))?")


def stretches(sheet: Sheet, column: Column) -> Sheet:
    """Give each row its end. How often rows repeat the phase before them shows what kind of table it is."""
    as_written = by_video(sheet.rows, plain_names({row.video for row in sheet.rows})).values()
    groups = [sorted(rows, key=attrgetter("start")) for rows in as_written]
    steps, repeats, faults = [], 0, dict(sheet.faults)
    for before, after in (pair for rows in groups for pair in pairwise(rows)):
        if after.start > before.start:
            steps.append(after.start - before.start)
            repeats += before.phase == after.phase
        elif name_key(before.phase) != name_key(after.phase):
            faults[after.video] = (
                f"{sheet}: rows {before.place} and {after.place} start at the same time "
                f"but disagree: {before.phase!r} and {after.phase!r}."
            )
            if len(groups) == 1:
                raise AlfSurgError(faults[after.video])
    sheet, counted, step = replace(sheet, faults=faults), sheet.unit == "frames", median_low(steps or [0.0])
    said_moments = name_key(column.header).startswith("moment")
    close = counted or step <= LONGEST_STEP or not column.is_moment
    if not said_moments and close and 2 * repeats >= len(steps) and _is_regular(steps, step):
        rows = [row for group in groups for row in _runs(group, step, counted)]
        return replace(sheet, format="table with a row a frame", rows=rows, step=step)
    unsure = column.is_moment and not any(not rows[-1].phase or _is_the_end(rows[-1]) for rows in groups)
    if said_moments or (unsure and 4 * repeats > len(steps)):
        return replace(sheet, format="table of moments", rows=[row for row in sheet.rows if row.phase])
    pairs = (pair for rows in as_written for pair in pairwise(rows))
    if early := [after.place for before, after in pairs if after.start < before.start]:
        if unsure:
            raise AlfSurgError(
                f"{sheet}: row {listed(early)} comes before the row above it. Call the column {column.header!r} "
                "`moment` if each row labels a single moment, or `start` if it lasts until the next."
            )
        warn(f"{sheet}: row {listed(early)} starts before the row above it. The rows were put in time order.")
    elif unsure and not counted and any(rows[0].start for rows in groups):
        warn(f"{sheet}: each row is taken to last until the next. For single moments, call the column `moment`.")
    return replace(sheet, format="table of starts", rows=[row for group in groups for row in _until_next(group)])


def _is_the_end(row: Row) -> bool:
    return bool(_THE_END.fullmatch(name_key(row.phase)))


def _is_regular(steps: list[float], step: float) -> bool:
    return len(steps) > 1 and 2 * sum(0.75 * step <= each <= 1.25 * step for each in steps) > len(steps)


def _runs(rows: list[Row], step: float, counted: bool) -> Iterator[Row]:
    """Join frames of one phase. A missing frame stays unlabelled, and frames numbered from 1 start at time 0."""
    base = 1 if counted and rows[0].start == 1 else 0
    first = rows[0]
    for row, after in pairwise([*rows, rows[-1]._replace(start=TO_THE_END)]):
        gap = after.start - row.start > 1.5 * step
        if gap or after.phase != row.phase or after.confidence != row.confidence:
            if row.phase:
                yield first._replace(start=first.start - base, end=(row.start + step if gap else after.start) - base)
            first = after


def _until_next(rows: list[Row]) -> Iterator[Row]:
    """A row lasts until the next. One with no phase, or a last one called `End`, starts unlabelled time."""
    ends = [*(row.start for row in rows[1:]), TO_THE_END]
    if _is_the_end(rows[-1]):
        rows = rows[:-1]
    return (row._replace(end=end) for row, end in zip(rows, ends, strict=False) if row.phase and end != row.start)
