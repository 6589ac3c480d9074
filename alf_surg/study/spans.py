"""Labels as strokes of paint: a later one covers what lay under it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from alf_surg.core.timeline import NOT_SURGERY, Exclusion, Segment, Timeline

Stretch = TypeVar("Stretch", Segment, Exclusion)


class Span(NamedTuple):
    start: float
    end: float
    phase: str | None
    """A phase, `NOT_SURGERY`, or None to take the labels there away."""


def spans_of(timeline: Timeline) -> list[Span]:
    """What a person said in a timeline, in time order. Rows with a confidence are a model's."""
    phases = [Span(row.start, row.end, row.phase) for row in timeline if row.confidence is None]
    return paint(phases, [Span(row.start, row.end, NOT_SURGERY) for row in timeline.excluded if by_person(row)])


def by_person(exclusion: Exclusion) -> bool:
    return exclusion.reason == NOT_SURGERY


def as_timeline(name: str, spans: Iterable[Span]) -> Timeline:
    segments = [Segment(start, end, phase) for start, end, phase in spans if phase]
    excluded = tuple(Exclusion(row.start, row.end, NOT_SURGERY) for row in segments if row.phase == NOT_SURGERY)
    return Timeline(name, tuple(row for row in segments if row.phase != NOT_SURGERY), excluded=excluded)


def paint(labels: list[Span], strokes: Iterable[Span]) -> list[Span]:
    """The labels after each stroke in turn, with touching ones of a phase joined."""
    labels = list(labels)
    for stroke in strokes:
        first = bisect_right(labels, stroke.start, key=lambda label: label.end)
        past = bisect_left(labels, stroke.end, key=lambda label: label.start)
        covered = labels[first:past]
        before = [label._replace(end=stroke.start) for label in covered[:1] if label.start < stroke.start]
        after = [label._replace(start=stroke.end) for label in covered[-1:] if label.end > stroke.end]
        labels[first:past] = [*before, stroke, *after]
    joined: list[Span] = []
    for label in labels:
        if joined and joined[-1].end == label.start and joined[-1].phase == label.phase:
            joined[-1] = joined[-1]._replace(end=label.end)
        elif label.phase:
            joined.append(label)
    return joined


def outside(stretches: Iterable[Stretch], spans: list[Span]) -> Iterator[Stretch]:
    """The pieces of the stretches that none of the spans covers. The spans are in time order."""
    for stretch in stretches:
        start = stretch.start
        for span in under(spans, stretch.start, stretch.end):
            if start < span.start:
                yield replace(stretch, start=start, end=span.start)
            start = span.end
        if start < stretch.end:
            yield stretch if start == stretch.start else replace(stretch, start=start)


def under(spans: list[Span], start: float, end: float) -> list[Span]:
    """The pieces of the spans between two times."""
    first = bisect_right(spans, start, key=lambda span: span.end)
    past = bisect_left(spans, end, key=lambda span: span.start)
    return [Span(max(span.start, start), min(span.end, end), span.phase) for span in spans[first:past]]
