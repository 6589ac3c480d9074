"""Timelines as files that people read, play and correct. `read.read_labels` reads each of them back."""

from collections.abc import Iterable, Mapping

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.cells import csv_text
from alf_surg.labels.copies import UNFAMILIAR
from alf_surg.labels.formats import elan, label_studio, webvtt

EXPORTS = {"csv": ".csv", "vtt": ".vtt", "elan": ".eaf", "label-studio": ".json"}
"""Each format's name and its files' suffix."""
COLUMNS = ("video", "start", "end", "phase", "confidence", "note")


def to_csv(timelines: Timeline | Iterable[Timeline] | Mapping[str, Timeline]) -> str:
    """The one table of labels and results. It has `confidence` and `note` only where there is something to say."""
    if isinstance(timelines, Timeline):
        timelines = [timelines]
    rows = [
        (timeline.video, each.start, each.end, each.phase, each.confidence, UNFAMILIAR if timeline.unfamiliar else None)
        for timeline in (timelines.values() if isinstance(timelines, Mapping) else timelines)
        for each in timeline
    ]
    width = 6 if any(row[5] for row in rows) else 5 if any(row[4] is not None for row in rows) else 4
    return csv_text(row[:width] for row in (COLUMNS, *rows))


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
