"""Recordings and results that need no video and no model."""

import csv

import numpy as np

from alf_surg import Procedure, Segment, Timeline
from alf_surg.core.recording import Part, Recording

PROCEDURE = Procedure(ordered=True, phases=("Open", "Cut", "Close"))


def recording(path, content=None, seconds=600.0):
    return Recording(path.stem, (Part(path, seconds, 25.0),), content or f"content-of-{path.stem}")


def guess(first, second, end=600.0, doubt=10.0, seed=0):
    """A result whose two boundaries are each in doubt by that many seconds."""
    edges = [0.0, first, second, end]
    drawn = np.array(edges) + np.random.default_rng(seed).normal(0, [0, doubt, doubt, 0], (200, 4))
    rows = tuple(map(Segment, edges, edges[1:], PROCEDURE.names, [0.937, 0.812, 0.9]))
    return Timeline("", rows, PROCEDURE.names, sampled_durations=np.diff(drawn))


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rows(path):
    """A result CSV's phases as `(start, end, phase, whether a person's)`."""
    return [
        (float(row["start"]), float(row["end"]), row["phase"], not row.get("confidence"))
        for row in table(path)
        if row["phase"]
    ]


def edit(path, *replacements):
    text = path.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)
