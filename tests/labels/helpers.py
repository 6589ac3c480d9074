"""Shorthand for the tests of label files."""

from pathlib import Path

from alf_surg.core.recording import Part, Recording


def recording(name, duration=600.0, rate=25.0, path=None):
    """A recording that no file stands behind: reading labels never opens one."""
    return Recording(name, (Part(Path(path or f"/videos/{name}.mp4"), duration, rate),), name)


def rows(timelines):
    return [(video, each.start, each.end, each.phase) for video, timeline in timelines.items() for each in timeline]
