"""Many recordings at a glance: their timelines on one scale, and a table of phase durations."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alf_surg.core.atomic import write_text
from alf_surg.core.timeline import Timeline
from alf_surg.labels.cells import csv_text
from alf_surg.report.html import colours_of, environment

TABLE_COLUMNS = ("video", "total_seconds", "doubtful_seconds", "unfamiliar")
PAGE_MARK = b"<!doctype html>\n<!-- alf-surg overview -->"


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
    """Write `index.html` and `durations.csv`, with a number if that would replace a result or somebody's own work.

    The page holds a hash of its table, by which the next run knows whether the table has been edited.
    """
    results = list(timelines.values() if isinstance(timelines, Mapping) else timelines)
    videos = {timeline.video.casefold() for timeline in results}
    page_path = _free_path(Path(folder, "index.html"), videos, lambda page: page.startswith(PAGE_MARK))
    earlier = page_path.read_bytes() if page_path.exists() else b""
    table_path = _free_path(Path(folder, "durations.csv"), videos, lambda table: _hash(table).encode() in earlier)
    colours = colours_of(*results)
    table = durations_table(results, list(colours))
    trusted = [timeline for timeline in results if not timeline.unfamiliar]
    durations = [timeline.durations() for timeline in trusted]
    page = environment().get_template("overview.html")
    fields = {
        "timelines": results,
        "colours": colours,
        "typical": {phase: _quartiles([each[phase] for each in durations if phase in each]) for phase in colours},
        "typical_total": _quartiles([timeline.end for timeline in trusted]),
        "table": table_path.name,
        "table_hash": _hash(table.encode()),
    }
    write_text(table_path, table)
    write_text(page_path, page.render(fields))
    return Overview(page_path, table_path)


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


def _free_path(wanted: Path, videos: set[str], is_ours: Callable[[bytes], bool]) -> Path:
    """`wanted`, or the first numbered namesake that is neither a recording's nor somebody else's file."""
    paths = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in count(1))
    unclaimed = (path for path in paths if path.stem not in videos)
    return next(path for path in unclaimed if not path.exists() or (path.is_file() and is_ours(path.read_bytes())))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
