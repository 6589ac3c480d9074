"""Delimited text and Excel workbooks as grids of text, so that both are read alike."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time, timedelta
from itertools import islice
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats.columns import find_columns
from alf_surg.labels.formats.text import limit_rows
from alf_surg.labels.rows import NotLabelsError

HEADER_WITHIN = 100
"""How many rows of titles and notes may stand above a header."""
DELIMITERS = "\t;,| "
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_UNPACKED = 500 * 10**6
MAX_PACKING = 200
"""How many times smaller than its content a workbook may be. Real ones reach about 20."""
MAX_CELLS = 20_000_000

_CLOCK = r"\d+(?::\d\d){1,2}(?:\.\d+)?"
_CHAPTER = re.compile(
    rf"[-*\u2022 (\[]*({_CLOCK})(?: ?(?:[-\u2013]|to| ) ?({_CLOCK}))?[)\]:]? [-\u2013\u2014: ]*+([^\t;,|][^\t]*)"
)
_MATROSKA = re.compile(r"^CHAPTER\d+=(\S+)\s+CHAPTER\d+NAME=", re.MULTILINE)
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,12})""")


@dataclass(frozen=True)
class Grid:
    """A table's cells. Row `i` here is row `i + 1` in a spreadsheet."""

    path: Path
    rows: list[list[str]]
    delimiter: str | None = None
    """None for a workbook's sheet."""
    title: str = ""

    def __str__(self) -> str:
        return f"{self.path} (sheet {self.title})" if self.title else str(self.path)


def text_grid(path: Path, text: str) -> Grid:
    """Split text at the delimiter that brings out a header, or else at the first that most lines hold."""
    limit_rows(path, max(text.count("\n"), text.count("\r")) - 1)
    if chapters := _chapters(text):
        return Grid(path, chapters, " ")
    head = text[:50_000].lstrip().splitlines()[:HEADER_WITHIN]
    filled = [line for line in head if line.strip()]
    usual = [mark for mark in DELIMITERS if 2 * sum(mark in line for line in filled) > len(filled)]
    delimiter = max([*usual, *DELIMITERS], key=lambda mark: _most_roles(head, mark))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    try:
        rows.extend(reader)
    except csv.Error as error:
        raise AlfSurgError(f"{path}, row {len(rows) + 1}: a quotation mark is out of place ({error}).") from None
    return Grid(path, rows, delimiter)


def _chapters(text: str) -> list[list[str]]:
    """Lines like `12:30 Clipping and cutting`, perhaps with ends and under a title; or Matroska's simple chapters."""
    lines = _MATROSKA.sub(r"\n\1 ", text).replace("\xa0", " ").splitlines()
    rows: list[list[str]] = []
    for line in map(str.strip, lines):
        if chapter := _CHAPTER.fullmatch(line):
            rows.append([cell for cell in chapter.groups() if cell])
        elif line and (any(rows) or _most_roles([line], " ") or re.search(r"[\t;,|]|\d:\d", line)):
            return []
        else:
            rows.append([])
    return rows if any(rows) else []


def headers(grid: Grid) -> Iterator[tuple[int, list[str]]]:
    """The rows that might be the header, with their positions. A title above it may be followed by empty rows."""
    filled = ((position, row) for position, row in enumerate(grid.rows) if any(row))
    return islice(filled, HEADER_WITHIN)


def _most_roles(lines: list[str], delimiter: str) -> int:
    """How many columns the likeliest header names. A sentence split at its spaces is no header."""
    rows = (line.split(delimiter) for line in lines if delimiter in line)
    most = max((len(find_columns(row)) for row in rows if delimiter != " " or len(row) == 2), default=0)
    return most if most > 1 else 0


def workbook_grids(path: Path, data: bytes) -> list[Grid]:
    """The visible sheets that are not empty. They have titles if there are several."""
    try:
        if data.startswith(b"PK"):
            _refuse_bombs(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {
            name: rows for name in shown if (rows := _cells(book.get_sheet_by_name(name, load_merged_cells=True)))
        }
    except (AlfSurgError, KeyboardInterrupt):
        raise
    except BaseException as error:  # calamine's panics are no Exception
        raise AlfSurgError(f"{path}: could not be read as a workbook: {error}.") from None
    limit_rows(path, sum(map(len, sheets.values())) - 1)
    return [Grid(path, rows, title=name if len(sheets) > 1 else "") for name, rows in sheets.items()]


def _cells(sheet: CalamineSheet) -> list[list[str]]:
    """A cell that is merged with those below it stands in each of their rows."""
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in range(top + 1, min(bottom + 1, len(rows))):
            if column >= len(rows[row]) or rows[row][column] or not rows[top][column]:
                break
            rows[row][column] = rows[top][column]
    return rows


def _refuse_bombs(path: Path, data: bytes) -> None:
    """A small workbook can unpack to gigabytes, or span a billion cells with one in its far corner."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > min(MAX_UNPACKED, max(MAX_PACKING * len(data), 10**7)):
            raise AlfSurgError(
                f"{path}: would unpack to {unpacked // 10**6} MB, too much for a label file of its size."
            )
        names = {name.lower() for name in archive.namelist()}
        if names & {"content.xml", "xl/workbook.bin"}:  # their cells cannot be counted before they fill the memory
            raise AlfSurgError(f"{path}: OpenDocument and binary workbooks are not read. Save it as .xlsx or .csv.")
        if "xl/workbook.xml" not in names:
            raise NotLabelsError(f"{path}: is an archive, not a workbook. Unpack it, and give what is inside.")
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as file:
                content = file.read(member.file_size + 1)  # fails its checksum if the size was a lie
            if b"<!ENTITY" in content:
                raise AlfSurgError(f"{path}: declares XML entities, which no spreadsheet does. It was not read.")
            columns = max(map(_column_number, set(_CELL.findall(content))), default=0)
            cells += columns * max(map(int, set(_ROW.findall(content))), default=0)
    if cells > MAX_CELLS:
        raise AlfSurgError(f"{path}: spans more than {MAX_CELLS:,} cells. Copy the table into a new workbook.")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()[:8])))


def cell_text(value: object) -> str:
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second, microseconds=value.microsecond)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(value, float) and value.is_integer():
        return f"{value:.0f}"
    return str(value)
