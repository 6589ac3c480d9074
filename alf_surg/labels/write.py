"""Timelines as files that people read, play and correct. `read.read_labels` reads each of them back."""

from collections.abc import Iterable, Mapping
from typing import Any

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.cells import csv_text
from alf_surg.labels.formats import elan, label_studio, webvtt
from alf_surg.labels.stamps import UNFAMILIAR

EXPORTS = {"csv": ".csv", "vtt": ".vtt", "elan": ".eaf", "label-studio": ".json"}
"""Each format's name and its files' suffix."""
COLUMNS = ("video", "start", "end", "phase", "confidence", "note", "excluded")


def to_csv(timelines: Timeline | Iterable[Timeline] | Mapping[str, Timeline]) -> str:
    """The one table of labels and results. It has its last three columns only where there is something to say.

    Excluded time is a row with no phase, and its reason under `excluded`.
    """
    if isinstance(timelines, Timeline):
        timelines = [timelines]
    rows = []
    for timeline in timelines.values() if isinstance(timelines, Mapping) else timelines:
        note = UNFAMILIAR if timeline.unfamiliar else None
        own: list[tuple[Any, ...]] = [
            (each.start, each.end, each.phase, each.confidence, note, None) for each in timeline
        ]
        own += [(each.start, each.end, None, None, note, each.reason) for each in timeline.excluded]
        rows += [(timeline.video, *row) for row in sorted(own, key=lambda row: row[0])]
    kept = [index for index in range(len(COLUMNS)) if index < 4 or any(row[index] is not None for row in rows)]
    return csv_text([row[index] for index in kept] for row in (COLUMNS, *rows))


def export(timeline: Timeline, format: str, recording: Recording | None = None) -> str:
    """A timeline in one of `EXPORTS`. The recording lets ELAN and Label Studio find the video."""
    match check_export(format):
        case "csv":
            return to_csv(timeline)
        case "vtt":
            return webvtt.write(timeline)
        case "elan":
            return elan.write(timeline, recording)
        case _:
            return label_studio.write(timeline, recording)


def check_export(format: str) -> str:
    """A format's name as `EXPORTS` spells it."""
    if format.lower() not in EXPORTS:
        raise AlfSurgError(f"{format!r} is not an export format. Choose from {', '.join(EXPORTS)}.")
    return format.lower()
