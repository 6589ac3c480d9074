"""BORIS: its project files, and its aggregated and tabular exports. State events are phases; point events are not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.labels.formats.columns import Column
from alf_surg.labels.formats.grid import Grid, headers
from alf_surg.labels.formats.table import Table
from alf_surg.labels.formats.times import plain_number
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Playlist, Row, Sheet, choose, label_text, share_out

NOBODY = "No focal subject"
_FIRST_PLAYER = re.compile(r"player #\d:([^|]+)")
# An export's columns, under their older and newer headers.
HEADERS = {
    "observation": ("observation id",),
    "video": ("media file", "media file name", "media file path"),
    "source": ("source",),
    "lengths": ("media duration (s)",),
    "length": ("total length", "total duration"),
    "offset": ("time offset (s)",),
    "subject": ("subject",),
    "phase": ("behavior",),
    "kind": ("status", "behavior type"),
    "start": ("start (s)", "time"),
    "end": ("stop (s)",),
}


class _Event(NamedTuple):
    time: float
    kind: str
    """`START`, `STOP` or `POINT`; or `STATE` in a project, where a behaviour's events start and stop it in turn."""
    subject: str
    behaviour: str
    place: int


@dataclass
class _Observation:
    videos: dict[str, None] = field(default_factory=dict)
    duration: float | None = None
    lengths: list[float] = field(default_factory=list)
    """Of each video, in an export that tells."""
    events: list[_Event] = field(default_factory=list)


def read_project(path: Path, project: dict[str, Any], options: LabelOptions) -> list[Sheet]:
    kinds = {each["code"]: "STATE" for each in project["behaviors_conf"].values() if "state" in each["type"].lower()}
    observations = {}
    for name, observation in project["observations"].items():
        offset, first_player = float(observation.get("time offset", 0)), (observation.get("file") or {}).get("1", ())
        events = [
            _Event(float(time) - offset, kinds.get(code, "POINT"), subject or NOBODY, label_text(code), place)
            for place, (time, subject, code, *_) in enumerate(observation["events"], start=1)
        ]
        observations[name] = _Observation(dict.fromkeys(map(label_text, first_player)), events=events)
    return _sheets(path, observations, options, noun="event")


def read_export(grid: Grid, options: LabelOptions) -> list[Sheet]:
    """Nothing, if the grid is not one of BORIS's exports."""
    preamble: dict[str, str] = {}
    for position, row in headers(grid):
        titles = {cell.strip().lower(): Column(index, cell) for index, cell in enumerate(row)}
        columns = {role: titles[name] for role, names in HEADERS.items() for name in names if name in titles}
        if {"phase", "kind", "start"} <= columns.keys():
            return _sheets(grid.path, _observations(Table.under(grid, position, columns), preamble), options, "row")
        preamble[row[0].strip().lower()] = "".join(row[1:2]).strip()
    return []


def _observations(table: Table, preamble: dict[str, str]) -> dict[str, _Observation]:
    """The older tabular export states above its header what the newer ones have columns for."""
    cells = {role: [preamble.get(names[0], "")] * len(table.numbers) for role, names in HEADERS.items()} | table.cells
    columns = {role: Column(0, names[0]) for role, names in HEADERS.items()} | table.columns
    filled = Table(table.grid, columns, table.numbers, cells)
    starts = filled.values("start", plain_number)
    ends = filled.values("end", plain_number) if "end" in table.cells else None
    offsets, lengths = (filled.values(role, _seconds_if_given) for role in ("offset", "length"))
    if filled.faults:
        raise AlfSurgError(filled.faults[min(filled.faults)])

    observations: dict[str, _Observation] = defaultdict(_Observation)
    for index, place in enumerate(table.numbers):
        observation, kind = observations[cells["observation"][index]], cells["kind"][index].upper()
        observation.duration = lengths[index] or None
        if source := _FIRST_PLAYER.match(cells["source"][index]):  # `video` is only the file in which an event starts
            observation.videos = dict.fromkeys(map(str.strip, source[1].split(";")))
            with suppress(ValueError):
                observation.lengths = list(map(plain_number, cells["lengths"][index].partition("|")[0].split(";")))
        elif (video := cells["video"][index]) not in ("", "NA", "Not found"):
            observation.videos[video] = None
        if kind not in (("STATE", "POINT") if ends else ("START", "STOP", "POINT")) or not cells["phase"][index]:
            raise AlfSurgError(f"{table.grid}, row {place}: lacks its behaviour, or has the unknown type {kind!r}.")
        moments = {"START": starts[index], "STOP": ends[index]} if ends and kind == "STATE" else {kind: starts[index]}
        subject, behaviour = cells["subject"][index] or NOBODY, cells["phase"][index]
        observation.events += [
            _Event(time - offsets[index], each, subject, behaviour, place) for each, time in moments.items()
        ]
    return observations


def _seconds_if_given(cell: str) -> float:
    return 0.0 if cell in ("", "NA") else plain_number(cell)


def _sheets(path: Path, observations: dict[str, _Observation], options: LabelOptions, noun: str) -> list[Sheet]:
    """Every observation, if each is of videos of its own; otherwise the one asked for."""
    lasting = {name: each for name, each in observations.items() if any(event.kind != "POINT" for event in each.events)}
    if not lasting:
        raise AlfSurgError(f"{path}: has no state events. Phases last, so define them as state events in BORIS.")
    watched = Counter(video for each in lasting.values() for video in each.videos)
    if options.observation or max(watched.values(), default=0) > 1:
        name = choose(path, "observation with state events", lasting, options.observation, "--observation")
        lasting = {name: lasting[name]}
    subjects = dict.fromkeys(event.subject for each in lasting.values() for event in each.events)
    subject = choose(path, "subject", subjects, options.tier, "--tier") if options.tier else None

    rows: list[Row] = []
    faults: dict[str, str] = {}
    playlists, points = {}, 0
    for name, observation in lasting.items():
        videos = tuple(observation.videos)
        video = videos[0] if len(videos) == 1 else name
        events = [event for event in observation.events if subject in (None, event.subject)]
        points += sum(event.kind == "POINT" for event in events)
        try:
            own = list(_pair(path, video, events, noun))
        except AlfSurgError as error:
            faults |= dict.fromkeys(videos or [name], str(error))
            continue
        if len(videos) > 1 and len(observation.lengths) == len(videos):
            own = list(share_out(own, zip(videos, observation.lengths, strict=True)))
        elif len(videos) > 1:
            playlists[video] = Playlist(videos, observation.duration)
        rows += own
    if points:
        warn(f"{path}: point events have no length, so {points} are left out.")
    return [Sheet(path, "BORIS", rows, noun=noun, playlists=playlists, faults=faults)]


def _pair(path: Path, video: str, events: list[_Event], noun: str) -> Iterator[Row]:
    running: dict[tuple[str, str], _Event] = {}
    for event in (event for event in events if event.kind != "POINT"):
        start = running.pop((event.subject, event.behaviour), None)
        if start and event.kind != "START":
            yield Row(video, start.time, event.time, event.behaviour, start.place)
        elif start is None and event.kind != "STOP":
            running[event.subject, event.behaviour] = event
        else:
            raise _unpaired(path, video, start or event, noun)
    if running:
        raise _unpaired(path, video, next(iter(running.values())), noun)


def _unpaired(path: Path, video: str, event: _Event, noun: str) -> AlfSurgError:
    lacks = "start" if event.kind == "STOP" else "stop"
    return AlfSurgError(f"{path}, {noun} {event.place}: {event.behaviour!r} in {video} has no {lacks}.")
