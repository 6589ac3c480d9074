"""Phases over time: the one shape of labels and of results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

UNLABELED = -1
"""The phase index of time that no segment covers."""
NOT_SURGERY = "not surgery"
"""What a person answers for time that belongs to no phase, and the reason for which it is then excluded."""
MOMENT_SECONDS = 1.0
"""How long a label of a single moment lasts."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of one phase, in seconds, end excluded."""

    start: float
    end: float
    phase: str
    confidence: float | None = None
    """The share of the stretch that the model expects to be right. A person's label has none."""
    atoms: tuple[tuple[str, float], ...] = ()
    """The phase's atomic actions, each with how well the stretch matched it (a cosine), best first."""

    @property
    def duration(self) -> float:
        return self.end - self.start

    def times(self, fps: float) -> NDArray[np.float64]:
        """The sampling times inside it, or its middle if it is too short to hold one."""
        first, past = np.ceil(np.array([self.start, self.end]) * fps - 1e-6)
        times = np.arange(first, past) / fps if past > first else np.array([(self.start + self.end) / 2])
        return np.abs(np.round(times, 6))


@dataclass(frozen=True, slots=True)
class Exclusion:
    """A stretch that is not surgery, or that does not show it."""

    start: float
    end: float
    reason: str

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, repr=False)
class Timeline:
    """One recording's segments, in time order and without overlap. Time between them is unlabelled."""

    video: str
    segments: tuple[Segment, ...]
    phases: tuple[str, ...] = ()
    """For a result: every phase that the adapter knows, in its procedure's order."""
    detail: tuple[Segment, ...] = ()
    """For a result: the same timeline with one segment a sampled frame, so confidence is known moment by moment."""
    doubtful: tuple[Segment, ...] = ()
    """For a result: the stretches that a reviewer should look at."""
    online: bool = False
    """Whether each moment was decided from its past alone."""
    unfamiliar: bool = False
    """Whether the recording is unlike anything the adapter was shown. Its phases are then not to be trusted."""
    excluded: tuple[Exclusion, ...] = ()
    """Time that is not surgery. A segment runs over a brief interruption; other such time belongs to no phase."""
    times: NDArray[np.float64] = field(default_factory=lambda: np.empty(0), compare=False)
    """For a result: the seconds of the sampled frames."""
    probabilities: NDArray[np.floating] = field(default_factory=lambda: np.empty((0, 0)), compare=False)
    """For a result: `[frames, phases]`."""
    sampled_durations: NDArray[np.floating] = field(default_factory=lambda: np.empty((0, 0)), compare=False)
    """For a result: `[draws, phases]` seconds, each row from one timeline that the model finds plausible."""

    def __repr__(self) -> str:
        return f"<Timeline {self.video!r}: {len(self.segments)} segments to {clock(self.end)}>"

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    @property
    def end(self) -> float:
        return self.segments[-1].end if self.segments else 0.0

    def durations(self) -> dict[str, float]:
        """Seconds spent in each phase that occurs, in order of first appearance."""
        totals: dict[str, float] = {}
        for segment in self.segments:
            totals[segment.phase] = totals.get(segment.phase, 0.0) + segment.duration
        return totals

    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 90% interval of each phase's seconds. It always holds the timeline's own figure."""
        found = dict.fromkeys(self.phases, 0.0) | self.durations()
        draws = self.sampled_durations
        quantiles = np.quantile(draws, [0.05, 0.95], axis=0).T.tolist() if draws.size else []
        bounds = dict(zip(self.phases, quantiles, strict=False))
        return {
            phase: (min([own, *bounds.get(phase, ())]), max([own, *bounds.get(phase, ())]))
            for phase, own in found.items()
        }

    def to_pandas(self) -> "DataFrame":
        """One row a segment, with the label table's columns."""
        import pandas as pd

        rows = [(self.video, row.start, row.end, row.phase, row.confidence) for row in self]
        return pd.DataFrame(rows, columns=["video", "start", "end", "phase", "confidence"])

    def plot(self) -> "Figure":
        """A matplotlib figure of the phases over time."""
        from alf_surg.report.figures import draw_timelines

        return draw_timelines({self.video: self}, None)

    def _repr_html_(self) -> str:
        from alf_surg.report.page import render_snippet

        return render_snippet(self)

    def indices_at(self, times: ArrayLike, phases: Sequence[str]) -> NDArray[np.int64]:
        """The index in `phases` of the phase at each time; `UNLABELED` in gaps and for phases not listed."""
        seconds = np.asarray(times, dtype=float) + 1e-6  # a boundary that was rounded on its way here stays put
        index = {phase: position for position, phase in enumerate(phases)}
        starts = np.array([segment.start for segment in self.segments])
        # The extra last entry answers for times before the first segment, which look up position -1.
        ends = np.array([*(segment.end for segment in self.segments), -np.inf])
        labels = np.array([*(index.get(segment.phase, UNLABELED) for segment in self.segments), UNLABELED])
        at = np.searchsorted(starts, seconds, side="right") - 1
        return np.where(seconds < ends[at], labels[at], UNLABELED)


def runs(values: ArrayLike) -> list[tuple[int, int]]:
    """The maximal runs of equal values, as `(first, past the last)` positions."""
    array = np.asarray(values)
    if not len(array):
        return []
    changes = (np.flatnonzero(array[1:] != array[:-1]) + 1).tolist()
    return list(zip([0, *changes], [*changes, len(array)], strict=True))


def sample_times(duration: float, fps: float) -> NDArray[np.float64]:
    """The times `0, 1/fps, 2/fps, ...` inside a recording, to the microsecond, so that rates share their times."""
    return np.round(np.arange(max(1, int(np.ceil(duration * fps - 1e-6)))) / fps, 6)


def is_moment(label: Segment | Exclusion) -> bool:
    """Whether a label is of a single moment, and not of a stretch."""
    return label.duration <= MOMENT_SECONDS + 1e-6


def bounds(stretches: Iterable[Segment | Exclusion]) -> NDArray[np.float64]:
    """Each stretch's start and end, one after another."""
    return np.ravel([(stretch.start, stretch.end) for stretch in stretches])


def on_screen(frames: ArrayLike, times: ArrayLike) -> NDArray[np.int64]:
    """For each time, the position of the last of the frames' times at or before it, or else of the first."""
    return (np.searchsorted(frames, np.add(times, 1e-4), side="right") - 1).clip(min=0)


def clock(seconds: float) -> str:
    """`m:ss`, or `h:mm:ss` from an hour on."""
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"
