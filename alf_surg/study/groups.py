"""Which group each recording is in, from any table with a row a recording."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import name_key
from alf_surg.core.recording import Part, Recording
from alf_surg.labels.cells import unescape_cell
from alf_surg.labels.formats import read_grids
from alf_surg.labels.formats.columns import find_columns
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import choose, listed
from alf_surg.labels.video_names import match_videos
from alf_surg.study.case import Case
from alf_surg.study.naming import folded

MAX_GROUPS = 24
NOT_GIVEN = ("", "na", "n/a", "#n/a", "nan", "null")


class Groups(NamedTuple):
    column: str
    of: dict[str, str]
    """Each recording's group by its name, in the table's order. The first group is the one to compare with."""


def read_groups(path: Path, by: str | None, cases: Sequence[Case]) -> Groups:
    """The column that names most recordings says which each row is about. `by` may be left out if one other is left."""
    recordings = [case.recording or Recording(case.name, (Part(Path(case.name), 0.0),), case.id) for case in cases]
    tables = [_columns(grid.rows, by) for grid in read_grids(path, LabelOptions())]
    columns = [(table, title) for table in tables for title in table if name_key(title) != name_key(by or "")]
    names = {name_key(Path(case.name).name) for case in cases}
    table, key = max(columns, key=lambda each: _likeness(each[1], each[0][each[1]], names), default=({"": []}, ""))
    matches = {cell: target.name for cell, target in match_videos(set(table[key]) - {""}, recordings).items()}
    if not matches or not any(_likeness(key, table[key], names)):
        raise AlfSurgError(f"{path}: no column names this study's recordings: {listed(case.name for case in cases)}.")
    column = choose(path, "column", [title for title in table if title != key], by, "--by")

    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for cell, value in zip(table[key], table[column], strict=True):
        if cell in matches and value.casefold() not in NOT_GIVEN:
            group = spellings.setdefault(folded(value), value)
            if (other := groups.setdefault(matches[cell], group)) != group:
                raise AlfSurgError(f"{path}: has {matches[cell]} twice, with {column} {other!r} and {group!r}.")
    if not 0 < len(spellings) <= MAX_GROUPS:
        raise AlfSurgError(f"{path}: {column!r} has {len(spellings)} values, where groups need 1 to {MAX_GROUPS}.")
    if strangers := [cell for cell in table[key] if cell and cell not in matches]:
        warn(f"{path}: has rows about recordings that are not in the study: {listed(strangers)}.")
    return Groups(column, groups)


def _columns(rows: list[list[str]], by: str | None) -> dict[str, list[str]]:
    """The header is the first row that has the column asked for, or else the first with more than a title in it."""
    rows = [[" ".join(unescape_cell(cell).split()) for cell in row] for row in rows if any(row)]
    headers = [at for at, row in enumerate(rows) if by and name_key(by) in map(name_key, row)]
    at = next(iter(headers or [at for at, row in enumerate(rows) if sum(map(bool, row)) > 1]), 0)
    titles = rows[at] if rows else []
    return {
        title or f"column {place + 1}": [row[place] if place < len(row) else "" for row in rows[at + 1 :]]
        for place, title in enumerate(titles)
        if title or any(row[place:][:1] not in ([], [""]) for row in rows)
    }


def _likeness(title: str, cells: list[str], names: set[str]) -> tuple[int, bool]:
    """How many recordings a column spells out, and whether it is called as the videos' column of a label table is."""
    files = [PureWindowsPath(cell) for cell in cells]
    spelt = {name_key(text) for file in files for text in (file.name, file.stem)}
    return len(spelt & names), "video" in find_columns([title])
