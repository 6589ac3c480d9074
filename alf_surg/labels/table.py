"""Tables with a row a stretch, a row a change of phase, or a row a frame."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, pairwise

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.labels.cells import unescape_cell
from alf_surg.labels.columns import Column, find_columns, unit_named
from alf_surg.labels.grid import Grid, headers
from alf_surg.labels.moments import PICTURE, stretches
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import MINUTES_OR_HOURS, TO_THE_END, NotLabelsError, Row, Sheet, choose, listed
from alf_surg.labels.times import Notation

_TOTAL = re.compile(r"(grand |sub)?totals?:?|summ?e?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """The rows under a header, column by column."""

    grid: Grid
    columns: dict[str, Column]
    numbers: list[int]
    """Each row's number in the file."""
    cells: dict[str, list[str]]

    @classmethod
    def under(cls, grid: Grid, header: int, columns: dict[str, Column]) -> "Table":
        """Leave out empty rows, totals, comments and repeats of the header. `header` is -1 if there is none."""
        titles = grid.rows[header] if header >= 0 else None
        width = len(titles) if titles else 2
        numbers, rows = [], []
        for number, row in enumerate(grid.rows[header + 1 :], start=header + 2):
            if row == titles or not "".join(row).strip() or _is_remark(row, columns):
                continue
            if len(row) > width and "".join(row[width:]).strip():
                raise AlfSurgError(
                    f"{grid}, row {number}: has more cells than the header. "
                    f"Put quotation marks around a cell that holds {grid.delimiter!r}."
                )
            numbers.append(number)
            rows.append(row if len(row) >= width else row + [""] * width)
        cells = {role: [row[column.position].strip() for row in rows] for role, column in columns.items()}
        return cls(grid, columns, numbers, cells)

    def notation(self) -> Notation:
        numeric = (self.cells.get(role, ()) for role in ("start", "end", "duration", "confidence"))
        return Notation.of(chain.from_iterable(numeric), continental=self.grid.delimiter == ";")

    def values(self, role: str, parse: Callable[[str], float]) -> list[float]:
        """A column as numbers. The first cell that is not one is named."""
        values: list[float] = []
        try:
            values.extend(map(parse, self.cells[role]))
        except ValueError as error:
            number, cell = self.numbers[len(values)], self.cells[role][len(values)]
            column = self.columns[role].header or role
            raise AlfSurgError(f"{self.grid}, row {number}: {column} {cell[:40]!r} {error}.") from None
        return values


def read_table(grid: Grid, options: LabelOptions) -> list[Sheet]:
    table = _find_table(grid, options)
    notation, units = table.notation(), _units(table, options)
    rates = _rates(table, notation, options)
    times = {role: _times(table, role, notation, unit, options.rate) for role, unit in units.items()}
    starts = times["start"]
    ends = times.get("end") or [
        start + length for start, length in zip(starts, times.get("duration", ()), strict=False)
    ]
    confidences = _confidences(table, notation)
    phases = map(cache(unescape_cell), table.cells["phase"])
    rows = list(map(Row, _videos(table), starts, ends or starts, phases, table.numbers, confidences))

    unit = units["start"] or _unstated_unit(table, notation, max(chain(starts, ends), default=1.0))
    sheets = []
    for rate in dict.fromkeys(rates) or [options.rate]:
        own = [row for row, its in zip(rows, rates, strict=True) if its == rate] if rates else rows
        sheet = Sheet(grid.path, "table", own, unit, title=grid.title)
        sheets.append((_intervals(sheet) if ends else stretches(sheet)).at_rate(rate))
    return sheets


def _find_table(grid: Grid, options: LabelOptions) -> Table:
    candidates = [(position, row, find_columns(row, options.tier)) for position, row in headers(grid)]
    if not candidates:
        raise NotLabelsError(f"{grid}: is empty.")
    position, header, found = max(
        candidates, key=lambda each: ("start" in each[2] and "phase" in each[2], len(each[2]))
    )
    if "phase" in found and "start" not in found and "video" in found:
        return _pictures(Table.under(grid, position, _settle(grid, found, options)))
    if "start" in found and "phase" in found:
        columns = _settle(grid, found, options)
        below = grid.rows[position + 1] if position + 1 < len(grid.rows) else []
        if units := _units_row(below, columns):
            grid = replace(grid, rows=[*grid.rows[: position + 1], [], *grid.rows[position + 2 :]])
        return Table.under(grid, position, columns | units)
    if not found and all(len(row) >= 2 and row[0].strip().isdigit() and not any(row[2:]) for _, row, _ in candidates):
        unit = options.unit or "frames"
        return Table.under(grid, -1, {"start": Column(0, "", unit), "phase": Column(1, "")})
    raise _no_header(grid, header, "start" if "phase" in found else "phase" if "start" in found else None)


def _no_header(grid: Grid, header: list[str], missing: str | None) -> NotLabelsError:
    seen = listed((repr(cell[:30]) for cell in header if cell), 8)
    if missing == "phase":
        return NotLabelsError(f"{grid}: has no column `phase` among {seen}. Rename one, or name it with --tier.")
    problem = f"has no column `start` among {seen}" if missing else f"has no header (it begins {seen})"
    return NotLabelsError(f"{grid}: {problem}. A label table has the columns video, start, end and phase.")


def _settle(grid: Grid, found: dict[str, list[Column]], options: LabelOptions) -> dict[str, Column]:
    """One column a role. Two that are equally likely must be the same time in two notations."""
    if options.tier:
        choose(grid.path, "phase column", [column.header for column in found["phase"]], options.tier, "--tier")
    for role, (first, *others) in found.items():
        if others and not (first.unit and all(other.unit for other in others)):
            names = " and ".join(f"{column.position + 1} ({column.header!r})" for column in (first, others[0]))
            raise AlfSurgError(f"{grid}: columns {names} could both be the {role}. Rename or remove one.")
    return {role: columns[0] for role, columns in found.items() if role != "duration" or "end" not in found}


def _units_row(row: list[str], columns: dict[str, Column]) -> dict[str, Column]:
    """The time columns with the units that a second header row gives them."""
    cells = {role: row[column.position] for role, column in columns.items() if column.position < len(row)}
    timed = {role: cells[role] for role in ("start", "end", "duration") if role in cells}
    if any(map(str.isdigit, "".join(timed.values()))):
        return {}
    return {role: columns[role]._replace(unit=unit) for role, cell in timed.items() if (unit := unit_named(cell))}


def _pictures(table: Table) -> Table:
    """Rows like `video01_25.png,Preparation`, where a picture's name gives the video and the frame."""
    names = [PICTURE.fullmatch(cell) for cell in table.cells["video"]]
    if not names or not names[0]:
        raise _no_header(table.grid, [column.header for column in table.columns.values()], "start")
    videos = [name[1] if name else "" for name in names]
    frames = [name[2] if name else cell for name, cell in zip(names, table.cells["video"], strict=True)]
    columns = {**table.columns, "start": table.columns["video"]._replace(unit="frames")}
    return replace(table, columns=columns, cells={**table.cells, "video": videos, "start": frames})


def _is_remark(row: list[str], columns: dict[str, Column]) -> bool:
    """A total, or a note that stands alone under the table."""
    phase = columns["phase"].position
    if phase < len(row) and row[phase][:1].isalpha() and row[phase][0] not in "TtSsGg":
        return False
    filled = [cell.strip() for cell in row if cell.strip()]
    named = phase < len(row) and row[phase].strip() not in ("", filled[0])
    return (len(filled) == 1 and filled[0].startswith("#")) or (not named and bool(_TOTAL.fullmatch(filled[0])))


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


def _rates(table: Table, notation: Notation, options: LabelOptions) -> list[float]:
    """Each row's frames a second, where the table counts frames and has a column for their rate."""
    if options.rate or table.columns["start"].unit != "frames" or not any(table.cells.get("rate", ())):
        return []
    return table.values("rate", replace(notation, decimal=None, continental=False).number)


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
    cells, videos = table.cells.get("video", ()), [""]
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
