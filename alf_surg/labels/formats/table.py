"""Finding a label table in a grid: its header, its columns and the rows that count."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile, zip_longest

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats.columns import Column, find_columns, may_move_times, unit_named
from alf_surg.labels.formats.grid import Grid, headers
from alf_surg.labels.formats.starts import PICTURE
from alf_surg.labels.formats.times import Notation
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import NotLabelsError, choose, listed

_REMARK = re.compile(r"[\W_]*$|\s*#[^\t]*\t*$|\s*((grand |sub)?totals?|sum|summe):? *(\t|$)", re.IGNORECASE)
"""Of cells joined by tabs: a row with no letter or digit, a comment, or a total."""
_TIME = re.compile(r" *[-+]?\d[\d:.,\s]*([eE][-+]\d+)?")
_SHAPES = {
    "tt": "start phase",
    "tw": "start phase",
    "ttt": "start end phase",
    "ttw": "start end phase",
    "wtw": "video start phase",
    "wttw": "video start end phase",
}


@dataclass(frozen=True)
class Table:
    """The rows under a header, column by column."""

    grid: Grid
    columns: dict[str, Column]
    numbers: list[int]
    """Each row's number in the file."""
    cells: dict[str, list[str]]
    faults: dict[int, str] = field(default_factory=dict)
    """What is wrong with a row, by its position."""

    @classmethod
    def under(cls, grid: Grid, header: int, columns: dict[str, Column]) -> "Table":
        """Leave out empty rows, totals, comments and repeats of the header. `header` is -1 if there is none."""
        titles = grid.rows[header] if header >= 0 else None
        width = len(titles or columns)
        video, phase = columns["video"].position if "video" in columns else None, columns["phase"].position
        numbers, rows = [], []
        for number, row in enumerate(grid.rows[header + 1 :], start=header + 2):
            named = video is not None and len(row) >= width and row[video][:1].isalnum() and row[phase].strip()
            if (titles and _repeats(row, titles)) or (not named and _REMARK.match("\t".join(row))):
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
        """A column as numbers. A cell that is not one gives 0, and a fault."""
        values: list[float] = []
        cells = iter(self.cells[role])
        while len(values) < len(self.numbers):
            try:
                values.extend(map(parse, cells))
            except ValueError as error:
                number, cell = self.numbers[len(values)], self.cells[role][len(values)]
                what = (self.columns[role].header or role) + (f" {cell[:40]!r}" if cell else "")
                self.faults.setdefault(len(values), f"{self.grid}, row {number}: {what} {error}.")
                values.append(0.0)
        return values


def find_table(grid: Grid, options: LabelOptions) -> Table:
    candidates = [(position, row, find_columns(row, options.tier)) for position, row in headers(grid)]
    if not candidates:
        raise NotLabelsError(f"{grid}: is empty.")
    position, header, found = max(
        candidates, key=lambda each: ("start" in each[2] and "phase" in each[2], len(each[2]))
    )
    if "phase" in found and "start" not in found and "video" in found:
        return _pictures(Table.under(grid, position, _settle(grid, found, options)))
    if "start" in found and "phase" in found:
        columns, position = _settle(grid, found, options), _first_header(grid, position, options)
        grid = replace(grid, rows=[*grid.rows[:position], header, *grid.rows[position + 1 :]])
        below = grid.rows[position + 1] if position + 1 < len(grid.rows) else []
        if units := _units_row(below, columns):
            grid = replace(grid, rows=[*grid.rows[: position + 1], [], *grid.rows[position + 2 :]])
        table = Table.under(grid, position, columns | units)
        _refuse_moved_times(table, header, options)
        return table
    if bare := _by_shape(grid, options):
        return bare
    raise _no_header(grid, header, "start" if "phase" in found else "phase" if "start" in found else None)


def _by_shape(grid: Grid, options: LabelOptions) -> Table | None:
    """With no header, the columns are told by which of them mostly hold times (t) and which hold words (w)."""
    shapes = {
        position: "".join("t" if _TIME.fullmatch(cell) else "w" if cell.strip() else " " for cell in row).rstrip()
        for position, row in headers(grid)
    }
    shape = max(counts := Counter(shapes.values()), key=lambda each: (each in _SHAPES, counts[each]))
    first = next(
        position for position, each in shapes.items() if len(each) >= len(shape) or "t" in each[:1]
    )  # past titles
    counted = shape in ("tw", "tt", "ttt") and grid.rows[first][0].strip().isdigit()
    if shape not in _SHAPES or "t" not in shapes[first] or 2 * counts[shape] < sum(each >= first for each in shapes):
        return None
    if (shape == "tt" and not counted) or (shape == "ttt" and not (options.unit or options.rate)):
        return None
    unit = options.unit or ("frames" if counted else None)
    columns = {role: Column(position, "", unit) for position, role in enumerate(_SHAPES[shape].split())}
    return Table.under(replace(grid, rows=[[]] * first + grid.rows[first:]), -1, columns)


def _refuse_moved_times(table: Table, header: list[str], options: LabelOptions) -> None:
    """A column such as `offset` or `unit` changes what the times mean, unless it holds only zeros or other words."""
    known = {column.position for column in table.columns.values()}
    for position, title in enumerate(header):
        if position in known or not may_move_times(title):
            continue
        for number in table.numbers:
            cell = "".join(table.grid.rows[number - 1][position : position + 1])
            unit = unit_named(cell) if len(cell.split()) == 1 else None
            if unit not in (None, options.unit or table.columns["start"].unit or "s") or (
                _TIME.fullmatch(cell) and re.search("[1-9]", cell)
            ):
                raise AlfSurgError(
                    f"{table.grid}, row {number}: {title.strip()} {cell!r} may change what the times mean. Count them "
                    "from the start of the recording, in one unit (--unit). If they do, remove or rename that column."
                )


def _repeats(row: list[str], header: list[str]) -> bool:
    """Whether a row is the header again, perhaps without its last columns."""
    return row[:2] == header[:2] and all(cell in (title, "") for cell, title in zip_longest(row, header, fillvalue=""))


def _first_header(grid: Grid, best: int, options: LabelOptions) -> int:
    """Where the table begins. In files pasted together, the header with most columns need not be the first."""
    for position, row in takewhile(lambda each: each[0] < best, headers(grid)):
        found = find_columns(row, options.tier)
        if "start" not in found or "phase" not in found:
            continue
        if _repeats(row, grid.rows[best]):
            return position
        start = found["start"][0].position
        if any(len(cells) > start and cells[start].strip()[:1].isdigit() for cells in grid.rows[position + 1 : best]):
            raise AlfSurgError(f"{grid}: rows {position + 1} and {best + 1} are different headers. Keep one of them.")
    return best


def _no_header(grid: Grid, header: list[str], missing: str | None) -> NotLabelsError:
    seen = listed((repr(cell[:30]) for cell in header if cell), 8)
    if missing == "phase":
        return NotLabelsError(f"{grid}: has no column `phase` among {seen}. Rename one, or name it with --tier.")
    problem = f"has no column `start` among {seen}" if missing else f"has no header (it begins {seen})"
    numbers = " If these are start, end and phase, give --unit or --rate." * all(map(_TIME.fullmatch, header))
    return NotLabelsError(f"{grid}: {problem}. A label table has the columns video, start, end and phase.{numbers}")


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
