"""Time that is not surgery is cut out before anything is learnt or decoded, so that it moves no other boundary."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.arrays import Flags, Floats
from alf_surg.core.timeline import (
    NOT_SURGERY,
    UNLABELED,
    Exclusion,
    Timeline,
    bounds,
    is_moment,
    on_screen,
    runs,
)
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.stages import Operation
from alf_surg.video.exclusions import PICTURE_REASONS, overlaid

LOOKS_ALIKE = "like time that is not surgery"
"""The reason around a single moment that a person called not surgery."""
GLIMPSE, GLIMPSE_SECONDS = "glimpse", 20.0
"""The reason of a moment that a break closes over, and the longest such moment."""
BREAK_SECONDS, BREAK_REACH = 60.0, 600.0
"""The shortest break. A second operation starts after one that is within reach of where its phases seem to."""


def excluded_time(frames: Embeddings, labels: Timeline, ignored: Iterable[str]) -> tuple[Exclusion, ...]:
    """What the recording shows and a person says is not surgery, but for what a person says is."""
    found = [stretch for stretch in frames.excluded if stretch.reason not in ignored]
    said = [stretch for stretch in labels.excluded if stretch.reason == NOT_SURGERY]
    alike = [_around(moment, frames, labels) for moment in said if is_moment(moment)]
    return overlaid(
        [
            *_glimpses(found, frames.duration),
            *alike,
            *found,
            *(Exclusion(row.start, row.end, "") for row in labels),
            *said,
        ]
    )


def is_excluded(times: Floats, excluded: Sequence[Exclusion]) -> Flags:
    return np.searchsorted(bounds(excluded), times + 1e-6, side="right") % 2 == 1


def surgical_time(times: Floats, excluded: Sequence[Exclusion]) -> NDArray[np.float64]:
    """The times on a clock that stands still during the excluded stretches."""
    if not excluded:
        return np.asarray(times, float)
    lost = np.cumsum([[0, stretch.duration] for stretch in excluded])
    return (times - np.interp(times, bounds(excluded), lost)).round(6)


def without(frames: Embeddings, excluded: Sequence[Exclusion]) -> Embeddings:
    """The recording as it would be had the excluded stretches never been recorded."""
    if not excluded:
        return replace(frames, excluded=())
    kept = frames.take(np.flatnonzero(~is_excluded(frames.times, excluded)))
    duration = float(surgical_time(np.array(frames.duration), excluded))
    return replace(kept, times=surgical_time(kept.times, excluded), duration=duration, excluded=())


def surgery_alone(operation: Operation, ignored: Iterable[str]) -> Operation:
    """An operation to learn from. Excluded time teaches nothing, even where a label runs over it."""
    frames, labels = operation
    excluded = excluded_time(frames, replace(labels, segments=()), ignored)
    spans = surgical_time(bounds(labels), excluded).reshape(-1, 2).tolist()
    rows = (replace(row, start=start, end=end) for row, (start, end) in zip(labels, spans, strict=True) if end > start)
    return Operation(without(frames, excluded), Timeline(labels.video, tuple(rows)))


def breaks_before(times: Floats, excluded: Sequence[Exclusion]) -> Floats:
    """For each of the times that are not excluded, the seconds of a break since the last, or 0."""
    lost = np.append(0, np.diff(times - surgical_time(times, excluded)))
    return lost * (lost > BREAK_SECONDS)


def after_any_break(times: Floats, row: int, excluded: Sequence[Exclusion]) -> float:
    """When a second operation starts whose phases seem to at this row of the times that are not excluded."""
    clock = surgical_time(times, excluded)
    breaks = breaks_before(times, excluded) * (np.abs(clock - clock[row]) < BREAK_REACH)
    return float(times[breaks.argmax() if breaks.any() else row])


def in_two(operation: Operation, seconds: float) -> Iterator[Operation]:
    """What lies before a time and what lies after it, each with the other as time that is not surgery."""
    frames, labels = operation
    for start, end in ((seconds, frames.duration), (0.0, seconds)):
        rows = tuple(row for row in labels if not start <= (row.start + row.end) / 2 < end)
        excluded = overlaid([*labels.excluded, Exclusion(start, end, NOT_SURGERY)])
        yield Operation(frames, replace(labels, segments=rows, excluded=excluded))


def taught_reasons(operations: Sequence[Operation], phases: Sequence[str]) -> set[str]:
    """The kinds of picture that nearly all of some phase's labels show, so that they mean something at this site."""
    labels = np.concatenate([operation.frame_labels(phases) for operation in operations])

    def is_taught(reason: str) -> bool:
        stretches = ((frames.times, [e for e in frames.excluded if e.reason == reason]) for frames, _ in operations)
        shown = np.concatenate([is_excluded(*pair) for pair in stretches])
        return any(shown[labels == phase].mean() > 0.9 for phase in set(labels.tolist()) - {UNLABELED})

    return set(filter(is_taught, PICTURE_REASONS))


def _glimpses(found: Sequence[Exclusion], duration: float) -> list[Exclusion]:
    """A moment that seems to be surgery amid far more that is not, which would cut a break into brief interruptions."""
    edges = np.concatenate([[0], bounds(overlaid([replace(one, reason=GLIMPSE) for one in found])), [duration]])
    lengths = np.diff(np.minimum(edges, duration))  # of what is kept and what is not, by turns
    around = np.convolve(lengths, [1, 0, 1])[1:-1]
    closed = (np.arange(len(lengths)) % 2 == 1) | (lengths <= np.minimum(GLIMPSE_SECONDS, around / 4))
    spans = ((edges[first], edges[past]) for first, past in runs(closed) if closed[first])
    return [Exclusion(float(start), float(end), GLIMPSE) for start, end in spans if end - start > BREAK_SECONDS]


def _around(moment: Exclusion, frames: Embeddings, labels: Timeline) -> Exclusion:
    """The stretch around a moment that looks more like it than like the rest of the recording, up to any label."""
    vectors, at = frames.vectors.numpy(), int(on_screen(frames.times, np.array(moment.start)))
    apart = vectors[at] - np.median(vectors, 0)
    gain = (vectors - vectors[at] + apart / 2) @ apart
    first = at - int(np.cumsum(gain[at::-1]).argmax())
    past = at + 1 + int(np.cumsum(gain[at:]).argmax())
    start = max([frames.times[first], *(row.end for row in labels if row.end <= moment.start)])
    end = min([np.append(frames.times, frames.duration)[past], *(r.start for r in labels if r.start >= moment.end)])
    return Exclusion(float(start), float(end), LOOKS_ALIKE)
