"""Tables with a row a stretch, a change of phase, a frame or a single moment."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from operator import add

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.timeline import NOT_SURGERY
from alf_surg.labels.cells import unescape_cell
from alf_surg.labels.formats.grid import Grid
from alf_surg.labels.formats.starts import stretches
from alf_surg.labels.formats.table import Table, find_table
from alf_surg.labels.formats.times import Notation, plain_number
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import MINUTES_OR_HOURS, TO_THE_END, Row, Sheet, listed


def read(grid: Grid, options: LabelOptions) -> list[Sheet]:
    table = find_table(grid, options)
    reasons = table.cells.get("excluded", ())
    if table.numbers and not any(table.cells["phase"]) and not any(reasons):
        raise AlfSurgError(f"{grid}: the column {table.columns['phase'].header!r} is empty.")
    notation, units = table.notation(), _units(table, options)
    times = {role: _times(table, role, notation, unit, options.rate) for role, unit in units.items()}
    starts, videos = times["start"], _videos(table)
    ends = list(map(add, starts, times["duration"])) if "duration" in times else times.get("end", [])
    phases = map(cache(unescape_cell), table.cells["phase"])
    rows = list(map(Row, videos, starts, ends or starts, phases, table.numbers, _confidences(table, notation)))
    for position, reason in enumerate(reasons):
        if reason and not rows[position].phase:
            rows[position] = rows[position]._replace(phase=NOT_SURGERY, reason=unescape_cell(reason))
    groups = _by_rate(table, _in_parts(table, rows, bool(ends)), units["start"], options)
    faults = {videos[position]: fault for position, fault in sorted(table.faults.items(), reverse=True)}
    if faults and faults.keys() == set(videos):
        raise AlfSurgError(table.faults[min(table.faults)])

    unit = units["start"] or _unstated_unit(table, notation, max(chain(starts, ends), default=1.0))
    sheets = []
    for rate, own in groups.items():
        sound = [row for row in own if row.video not in faults]
        sheet = Sheet(grid.path, "table", sound, unit, title=grid.title, faults=faults)
        sheet = _intervals(sheet) if ends else stretches(sheet, table.columns["start"])
        if not ends and not sheet.step:
            _refuse_doubtful_starts(table, sheet.rows, notation, units["start"], options)
        sheets.append(sheet.at_rate(rate))
    return sheets


def _in_parts(table: Table, rows: list[Row], has_ends: bool) -> list[Row]:
    """Times may count from the beginning of one part of a split recording, which a column then names."""

    def number(cell: str) -> int:
        if not (match := re.fullmatch(r"(?:part\W?)?(\d{1,6})(?:\.0)?", cell, re.IGNORECASE)):
            raise ValueError("is not the number of a part of the recording. If it is something else, rename the column")
        return int(match[1])

    parts = [table.values(role, number) for role in ("start part", "end part") if any(table.cells.get(role, ()))]
    if not parts:
        return rows
    if not has_ends:
        raise AlfSurgError(f"{table.grid}: its times count from parts, so each row needs an `end`.")
    return [
        row._replace(parts=(int(first), int(last))) for row, first, last in zip(rows, parts[0], parts[-1], strict=True)
    ]


def _units(table: Table, options: LabelOptions) -> dict[str, str | None]:
    """Each time column's unit: its own header's, else the user's, else its neighbour's."""
    stated = {role: table.columns[role].unit for role in ("start", "end", "duration") if any(table.cells.get(role, ()))}
    stated.setdefault("start", None)
    if any(":" in cell for cell in table.cells["start"][:1]):  # Cholec80's timestamps stand under `Frame`
        stated = {role: None if unit == "frames" else unit for role, unit in stated.items()}
    shared = options.unit or stated["start"] or stated.get("end")
    units = {role: unit or shared for role, unit in stated.items()}
    if len({unit == "frames" for unit in units.values()}) > 1:
        raise AlfSurgError(f"{table.grid}: one time column counts frames and another does not. Use one unit for both.")
    return units


def _unstated_unit(table: Table, notation: Notation, latest: float) -> str:
    """Times with no unit are seconds, unless they look like something else."""
    if 0 < latest < 1 and round(latest, 3) != latest:
        raise AlfSurgError(
            f"{table.grid}: every time is below 1, as when a spreadsheet saves times as fractions of a day. "
            "Say which with --unit days or --unit s."
        )
    if notation.has_hours and notation.whole_minutes and 12 * 3600 < latest < TO_THE_END:
        raise AlfSurgError(
            f"{table.grid}: times are whole minutes and run past 12 hours, as when a spreadsheet takes 25:10 for "
            "25:10:00. Say which with --unit mm:ss, or with --unit s if they are what they seem."
        )
    if notation.has_pairs and not notation.has_hours:
        return MINUTES_OR_HOURS
    return "h:mm:ss" if notation.has_hours else "s"


def _times(table: Table, role: str, notation: Notation, unit: str | None, rate: float | None) -> list[float]:
    return table.values(role, lambda cell: notation.time(cell, unit, rate))


def _by_rate(table: Table, rows: list[Row], unit: str | None, options: LabelOptions) -> dict[float | None, list[Row]]:
    """A table that counts frames may have a column for their rate."""
    if options.rate or unit != "frames" or not any(table.cells.get("rate", ())):
        return {options.rate: rows}
    groups: dict[float | None, list[Row]] = {}
    for row, rate in zip(rows, table.values("rate", plain_number), strict=True):
        groups.setdefault(rate, []).append(row)
    return groups


def _confidences(table: Table, notation: Notation) -> list[float | None]:
    def share(cell: str) -> float:
        try:
            value = notation.number(cell.rstrip("% ") or "0") / (100 if cell.endswith("%") else 1)
        except ValueError:
            value = -1
        if not 0 <= value <= 1:
            raise ValueError("is not between 0 and 1. Leave it empty in a row that a person has labelled")
        return value

    if "confidence" not in table.cells:
        return [None] * len(table.numbers)
    pairs = zip(table.cells["confidence"], table.values("confidence", share), strict=True)
    return [value if cell else None for cell, value in pairs]


def _videos(table: Table) -> list[str]:
    """Each row's video. An empty cell, as under a merged one, means the video above."""
    cells, videos = table.cells.get("video", []), [""]
    if not any(cells):
        return videos * len(table.numbers)
    if not cells[0]:
        raise AlfSurgError(f"{table.grid}, row {table.numbers[0]}: names no video.")
    for cell in cells:
        videos.append(unescape_cell(cell) or videos[-1])
    return videos[1:]


def _intervals(sheet: Sheet) -> Sheet:
    """Leave out rows with no phase. Frames 0-99 and then 100-199 show that the last frame is included."""
    if nameless := [row.place for row in sheet.rows if not row.phase]:
        warn(f"{sheet}: no phase in row {listed(nameless)}; that time stays unlabelled.")
    rows = [row for row in sheet.rows if row.phase]
    if sheet.unit == "frames":
        gaps = {after.start - before.end for before, after in pairwise(sorted(rows)) if before.video == after.video}
        if 1 in gaps and 0 not in gaps:
            rows = [row._replace(end=row.end + 1) for row in rows]
    return replace(sheet, rows=rows)


def _refuse_doubtful_starts(
    table: Table, rows: list[Row], notation: Notation, unit: str | None, options: LabelOptions
) -> None:
    """A table that seems to give starts alone may have ends under an unknown header, or no header at all."""
    if not table.columns["start"].header and unit == "frames" and not (options.unit or options.rate):
        raise AlfSurgError(f"{table.grid}: has no header to say what its times are in. Say it with --unit or --rate.")
    known = {column.position for column in table.columns.values()}
    lines = [table.grid.rows[int(row.place) - 1] for row in rows]
    for position in sorted(set(range(min(map(len, lines), default=0))) - known) if len(rows) > 1 else ():
        with suppress(ValueError):
            times = (notation.time(line[position].strip(), unit, options.rate) for line in lines)
            if all(row.start < time <= row.end for row, time in zip(rows, times, strict=True)):
                raise AlfSurgError(
                    f"{table.grid}: has no column `end`, but column {position + 1} looks like one. "
                    "Call it `end`, or remove it."
                )
