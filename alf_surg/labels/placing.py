"""Putting each sheet's rows on their recordings, in seconds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, count
from pathlib import Path
from typing import NamedTuple

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.labels.rows import (
    MINUTES_OR_HOURS,
    TO_THE_END,
    NoRateError,
    Playlist,
    Row,
    Sheet,
    by_video,
    listed,
    share_out,
)
from alf_surg.labels.video_names import Target, match_videos, named_after, numbered_alike, plain_names

MAX_OVERRUN = 0.05
"""How far labels may run past their recording, as a share of it, and still be taken for its labels."""
_PART_NUMBER = re.compile(r"part[ _.-]?(\d+)", re.IGNORECASE)
_DAY = 24 * 3600


class Placed(NamedTuple):
    sheets: dict[str, list[Sheet]]
    """For each recording's name, its part of each sheet that mentions it."""
    strangers: list[str]
    """The videos that have rows but were not given."""


def place(sheets: Sequence[Sheet], recordings: Sequence[Recording] | None) -> Placed:
    by_name = {recording.name: recording for recording in recordings or ()}
    owners = _owners(sheets, by_name)
    groups = [(sheet, _groups(sheet, owner)) for sheet, owner in zip(sheets, owners, strict=True)]
    cells = dict.fromkeys(cell for sheet, group in groups for cell in (*group, *sheet.faults))
    if recordings is None:
        targets = {cell: Target(name) for cell, name in plain_names(cells).items()}
    else:
        cells |= dict.fromkeys(cell for sheet in sheets for each in sheet.playlists.values() for cell in each.videos)
        try:
            targets = match_videos(cells, recordings)
        except AlfSurgError as error:
            raise AlfSurgError(f"{listed(dict.fromkeys(map(str, sheets)), 1)}: {error}") from None

    placed = Placed(defaultdict(list), [])
    for sheet, group in groups:
        for cell, fault in sheet.faults.items():
            if cell in targets:
                raise AlfSurgError(fault)
            placed.strangers.append(cell)
        known = {cell: by_name.get(targets[cell].name) for cell in group if cell in targets}
        _refuse_hours_or_minutes(sheet, group, known)
        for cell, rows in group.items():
            own = replace(sheet, rows=rows)
            if recordings is not None and (playlist := sheet.playlists.get(cell)):
                pieces = _cut(own, playlist, targets, by_name)
            elif cell in targets:
                pieces = {targets[cell].name: _shift(_in_seconds(own, known[cell]), targets[cell].offset, known[cell])}
            else:
                pieces = {}
            for name, piece in pieces.items():
                placed.sheets[name].append(piece)
            if not pieces:
                placed.strangers.append(cell)
    return placed


def _groups(sheet: Sheet, owner: str) -> dict[str, list[Row]]:
    groups = dict(by_video(sheet.rows))
    if "" in groups:
        groups[owner] = [*groups.get(owner, ()), *groups.pop("")]
    return groups


def _owners(sheets: Sequence[Sheet], recordings: Mapping[str, Recording]) -> Iterator[str]:
    """For each sheet, the video that is meant by rows that name none: the one that it is named after.

    A file with a name like `labels.csv`, which is no case's, is about its folder's one recording, or the only one.
    """
    files = {name: each.parts[0].path.absolute() for name, each in recordings.items() if each.parts}
    stems = {name.rpartition("/")[2].casefold() for name in recordings}
    residents, homes, neighbors = defaultdict(set), defaultdict(set), defaultdict(set)
    for name, file in files.items():
        residents[file.parent.name].add(name)
        residents[name].add(name)
    for path in (sheet.path.absolute() for sheet in sheets):
        homes[path.stem].add(path.parent.name)
        neighbors[path.parent].add(named_after(path.stem).casefold())
    for sheet in sheets:
        folder, own = sheet.path.absolute().parent, sheet.title or sheet.path.stem
        own = own if own in recordings else named_after(own)
        nested, repeated = f"{folder.name}/{own}", len(homes[sheet.path.stem]) > 1
        if not re.search(r"\d", own) and stems.isdisjoint(neighbors[folder]):
            if not sheet.title and len(residents[folder.name]) == 1 and (repeated or len(neighbors[folder]) == 1):
                (own,) = residents[folder.name]
            elif len(sheets) == len(recordings) == 1:
                (own,) = recordings
        if own in files and own != folder.name:
            yield nested if _is_another_case(folder, files[own], homes[sheet.path.stem]) else own
        else:
            yield nested if own not in files and (repeated or nested in files) else own


def _is_another_case(folder: Path, video: Path, label_folders: set[str]) -> bool:
    """Whether labels in `folder` are about a namesake of this video: each case then has a folder of its own."""
    home = video.parent
    beside = folder.parent == home.parent and (folder / video.name).exists()
    return home.name != folder.name and (beside or home.name in label_folders or numbered_alike(home.name, folder.name))


def _refuse_hours_or_minutes(sheet: Sheet, groups: dict[str, list[Row]], known: dict[str, Recording | None]) -> None:
    """`12:30` counts as minutes and seconds only where hours and minutes would not fit."""
    if sheet.unit != MINUTES_OR_HOURS or not known:
        return
    for cell, rows in groups.items():
        longest = recording.duration * (1 + MAX_OVERRUN) if (recording := known.get(cell)) else _DAY
        if any(longest < 60 * time < TO_THE_END for row in rows for time in (row.start, row.end)):
            return
    raise AlfSurgError(
        f"{sheet.where(sheet.rows[-1])}: a time like 12:30 could be minutes:seconds or hours:minutes. "
        "Say which with --unit mm:ss or --unit hh:mm."
    )


def _in_seconds(sheet: Sheet, recording: Recording | None) -> Sheet:
    """Count frames at the video's rate. A table with a row a frame covers its video, so it shows if that is wrong."""
    if not sheet.needs_rate:
        return sheet
    if recording is None or recording.rate is None:
        raise NoRateError(f"{sheet}: counts frames but gives no frame rate. Give it with --rate, or give the video.")
    sheet = sheet.at_rate(recording.rate)
    span = max(row.end for row in sheet.rows)
    if sheet.step and span < 0.55 * recording.duration:
        raise AlfSurgError(
            f"{sheet}: at the video's {recording.rate:g} frames a second, its frames cover only {span:g} s of "
            f"{recording.duration:g} s. Say with --rate how many of them make a second."
        )
    return sheet


def _shift(sheet: Sheet, seconds: float, recording: Recording | None) -> Sheet:
    """Count from the start of the recording, where times count from a part that the video's name or a column gives."""
    if not seconds and not sheet.rows[0].parts:
        return sheet
    parts = recording.parts if recording else ()
    named = [match[1] for part in parts if (match := _PART_NUMBER.search(part.path.stem))]
    numbers = map(int, named) if named and len(named) == len(parts) else count(1)
    begins = dict(zip(numbers, accumulate((part.duration for part in parts[:-1]), initial=0.0), strict=False))
    rows = []
    for row in sheet.rows:
        if missing := [number for number in row.parts or () if number not in begins]:
            raise AlfSurgError(
                f"{sheet.where(row)}: counts from part {missing[0]}. Give the video, with all its parts."
            )
        start, end = (begins[number] for number in row.parts) if row.parts else (seconds, seconds)
        rows.append(row._replace(start=row.start + start, end=row.end + end, parts=None))
    return replace(sheet, rows=rows)


def _cut(
    sheet: Sheet, playlist: Playlist, targets: Mapping[str, Target], recordings: Mapping[str, Recording]
) -> dict[str, Sheet]:
    """Share out rows whose times run on through several videos, of which the file gives no lengths."""
    names = dict.fromkeys(targets[video].name for video in playlist.videos if video in targets)
    lengths = [(name, recordings[name].duration) for name in names]
    total = sum(length for _, length in lengths)
    if names and (
        not targets.keys() >= set(playlist.videos) or (playlist.duration or 0) > total + len(playlist.videos)
    ):
        raise AlfSurgError(
            f"{sheet}: the times of {sheet.rows[0].video!r} run on through several videos ({listed(playlist.videos)}), "
            "and not all of them were given."
        )
    return {name: replace(sheet, rows=rows) for name, rows in by_video(share_out(sheet.rows, lengths)).items()}
