"""Many recordings at a glance: their timelines on one scale, and a table of phase durations."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alf_surg.core.atomic import write_text
from alf_surg.core.timeline import Timeline
from alf_surg.labels.cells import csv_text
from alf_surg.report.html import colours_of, environment

TABLE_COLUMNS = ("video", "total_seconds", "doubtful_seconds", "unfamiliar")
TABLE_MARK = ",".join(TABLE_COLUMNS)
PAGE_MARK = "<!doctype html>\n<!-- alf-surg overview -->"


class Overview(NamedTuple):
    """Where the two files were written."""

    page: Path
    table: Path


class Quartiles(NamedTuple):
    low: float
    median: float
    high: float
    recordings: int


def write_overview(timelines: Iterable[Timeline] | Mapping[str, Timeline], folder: str | os.PathLike[str]) -> Overview:
    """Write `index.html` and `durations.csv`. If a recording's own files have such a name, these get a number."""
    results = list(timelines.values() if isinstance(timelines, Mapping) else timelines)
    videos = {timeline.video.casefold() for timeline in results}
    overview = Overview(
        _free_path(Path(folder, "index.html"), videos, PAGE_MARK),
        _free_path(Path(folder, "durations.csv"), videos, TABLE_MARK),
    )
    colours = colours_of(*results)
    trusted = [timeline for timeline in results if not timeline.unfamiliar]
    durations = [timeline.durations() for timeline in trusted]
    page = environment().get_template("overview.html")
    fields = {
        "timelines": results,
        "colours": colours,
        "typical": {phase: _quartiles([each[phase] for each in durations if phase in each]) for phase in colours},
        "typical_total": _quartiles([timeline.end for timeline in trusted]),
        "table": overview.table.name,
    }
    write_text(overview.table, durations_table(results, list(colours)))
    write_text(overview.page, page.render(fields))
    return overview


def durations_table(timelines: Iterable[Timeline], phases: Sequence[str]) -> str:
    """CSV with one row a recording, and one column of seconds a phase."""
    rows: list[Iterable[str | float]] = [(*TABLE_COLUMNS, *phases)]
    for timeline in timelines:
        seconds, doubtful = timeline.durations(), sum(stretch.duration for stretch in timeline.doubtful)
        flag = "yes" if timeline.unfamiliar else "no"
        rows.append((timeline.video, timeline.end, doubtful, flag, *(seconds.get(phase, 0.0) for phase in phases)))
    return csv_text(rows)


def _quartiles(seconds: Sequence[float]) -> Quartiles | None:
    if not seconds:
        return None
    low, median, high = np.percentile(seconds, [25, 50, 75])
    return Quartiles(low, median, high, len(seconds))


def _free_path(wanted: Path, videos: set[str], mark: str) -> Path:
    """`wanted`, or the first numbered namesake that is neither a recording's nor somebody else's file."""
    paths = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in count(1))
    return next(path for path in paths if path.stem not in videos and (not path.exists() or _begins(path, mark)))


def _begins(path: Path, mark: str) -> bool:
    return path.is_file() and path.read_bytes().startswith(mark.encode())
