"""Putting each sheet's rows on their recordings, in seconds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.labels.names import Target, match_videos, named_after, plain_names
from alf_surg.labels.rows import MINUTES_OR_HOURS, TO_THE_END, NoRateError, Playlist, Row, Sheet, by_video, listed

MAX_OVERRUN = 0.05
"""How far labels may run past their recording, as a share of it, and still be taken for its labels."""
_DAY = 24 * 3600


class Placed(NamedTuple):
    sheets: dict[str, list[Sheet]]
    """For each recording's name, its part of each sheet that mentions it."""
    strangers: list[str]
    """The videos that have rows but were not given."""


def place(sheets: Sequence[Sheet], recordings: Sequence[Recording] | None) -> Placed:
    by_name = {recording.name: recording for recording in recordings or ()}
    groups = [(sheet, _groups(sheet, by_name, alone=len(sheets) == 1)) for sheet in sheets]
    cells = dict.fromkeys(cell for _, group in groups for cell in group)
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
        known = {cell: by_name.get(targets[cell].name) for cell in group if cell in targets}
        _refuse_hours_or_minutes(sheet, group, known)
        for cell, rows in group.items():
            own = replace(sheet, rows=rows)
            if recordings is not None and (playlist := sheet.playlists.get(cell)):
                pieces = list(_cut(own, playlist, targets, by_name))
            elif cell in targets:
                pieces = [(targets[cell].name, _shift(_in_seconds(own, known[cell]), targets[cell].offset))]
            else:
                pieces = []
            for name, piece in pieces:
                placed.sheets[name].append(piece)
            if not pieces and cell not in placed.strangers[-1:]:
                placed.strangers.append(cell)
    return placed


def _groups(sheet: Sheet, recordings: Mapping[str, Recording], alone: bool) -> dict[str, list[Row]]:
    """Rows by video. Those that name none are about the video that the sheet or the file is named after.

    A lone file with a name like `labels.csv`, which is no case's number, is about the lone recording.
    """
    groups = dict(by_video(sheet.rows))
    if "" in groups:
        own = sheet.title or sheet.path.stem
        if alone and len(recordings) == 1 and not re.search(r"\d", named_after(own)):
            own = next(iter(recordings))
        elif own not in recordings:
            own = named_after(own)
            own = nested if (nested := f"{sheet.path.parent.name}/{own}") in recordings else own
        groups[own] = [*groups.get(own, ()), *groups.pop("")]
    return groups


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


def _shift(sheet: Sheet, seconds: float) -> Sheet:
    if not seconds:
        return sheet
    return replace(sheet, rows=[row._replace(start=row.start + seconds, end=row.end + seconds) for row in sheet.rows])


def _cut(
    sheet: Sheet, playlist: Playlist, targets: Mapping[str, Target], recordings: Mapping[str, Recording]
) -> Iterator[tuple[str, Sheet]]:
    """Share out rows whose times run on through several videos."""
    names = list(dict.fromkeys(targets[video].name for video in playlist.videos if video in targets))
    if not names:
        return
    total = sum(recordings[name].duration for name in names)
    if not targets.keys() >= set(playlist.videos) or (playlist.duration or total) > total + len(playlist.videos):
        raise AlfSurgError(
            f"{sheet}: the times of {sheet.rows[0].video!r} run on through several videos ({listed(playlist.videos)}), "
            "and not all of them were given."
        )
    begin = 0.0
    for name in names:
        end = TO_THE_END if name == names[-1] else begin + recordings[name].duration
        inside = [row for row in sheet.rows if row.start < end and row.end > begin]
        rows = [row._replace(start=max(row.start, begin), end=min(row.end, end)) for row in inside]
        if rows:
            yield name, _shift(replace(sheet, rows=rows), -begin)
        begin = end
