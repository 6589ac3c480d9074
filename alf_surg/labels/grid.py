"""Delimited text as a grid of cells."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.columns import find_columns
from alf_surg.labels.files import limit_rows

HEADER_WITHIN = 100
"""How many rows of titles and notes may stand above a header."""
DELIMITERS = "\t;,| "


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
    """Split text at the delimiter that brings out a header, or else at the first that its first line holds."""
    limit_rows(path, max(text.count("\n"), text.count("\r")) - 1)
    head = text[:50_000].lstrip().splitlines()[:HEADER_WITHIN] or [""]
    delimiter = max(DELIMITERS, key=lambda mark: (_most_roles(head, mark), mark in head[0]))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    try:
        rows.extend(reader)
    except csv.Error as error:
        raise AlfSurgError(f"{path}, row {len(rows) + 1}: a quotation mark is out of place ({error}).") from None
    return Grid(path, rows, delimiter)


def headers(grid: Grid) -> Iterator[tuple[int, list[str]]]:
    """The rows that might be the header, with their positions. A title above it may be followed by empty rows."""
    filled = ((position, row) for position, row in enumerate(grid.rows) if any(row))
    return islice(filled, HEADER_WITHIN)


def _most_roles(lines: list[str], delimiter: str) -> int:
    """How many columns the likeliest header names. A sentence split at its spaces is no header."""
    rows = (line.split(delimiter) for line in lines if delimiter in line)
    most = max((len(find_columns(row)) for row in rows if delimiter != " " or len(row) == 2), default=0)
    return most if most > 1 else 0
