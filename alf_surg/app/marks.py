"""Editing one recording's labelled stretches. Each function returns new stretches, in order and without overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from alf_surg.core.timeline import Segment

Marks = tuple[Segment, ...]
SLIVER = 1e-3
"""Seconds below which a leftover piece is rounding, not a stretch."""


def paint(marks: Marks, *stretches: Segment) -> Marks:
    """Add stretches, themselves in order, which replace whatever lay under them."""
    kept = (piece for mark in marks for piece in uncovered(mark, stretches))
    return tuple(sorted((*kept, *stretches), key=lambda mark: mark.start))


def confirm(marks: Marks, guess: Segment) -> Marks:
    """Make a guess a label. It loses its confidence, and gives way to what a person has labelled already."""
    return paint(marks, *uncovered(Segment(guess.start, guess.end, guess.phase), by_person(marks)))


def merge(marks: Marks, stretches: Marks) -> Marks:
    """Add a file's stretches. One that has a confidence gives way to what a person has labelled already."""
    labelled = by_person(marks)
    pieces = (uncovered(stretch, () if stretch.confidence is None else labelled) for stretch in stretches)
    return paint(marks, *chain.from_iterable(pieces))


def by_person(marks: Marks) -> Marks:
    """The stretches without a confidence. One that has it may be the model's own guess."""
    return tuple(mark for mark in marks if mark.confidence is None)


def uncovered(stretch: Segment, covers: Sequence[Segment]) -> Iterator[Segment]:
    """The pieces of a stretch that lie under none of `covers`, which are in order."""
    starts = [stretch.start, *(max(stretch.start, cover.end) for cover in covers)]
    ends = [*(min(stretch.end, cover.start) for cover in covers), stretch.end]
    for start, end in zip(starts, ends, strict=True):
        if end - start > SLIVER:
            yield replace(stretch, start=start, end=end)
