"""The stretches of a recording that are not surgery, from the sketches of some of its frames.

A flat screen or noise is never surgery. The other signs depend on the recording: a knot tied on a bench before a fixed
camera shows no tissue, moves little and may be drawn by a simulator. So they count only in a recording that is
endoscopic, which is to say full of moving tissue.
"""

import statistics
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Float

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.timeline import Exclusion, runs
from alf_surg.video.crop import BLACK
from alf_surg.video.sketch import Kind, Sketch, Sketches, cells, kinds, tissue

BLANK, NOISE, TEST_PATTERN, FROZEN, OUTSIDE = "blank", "noise", "test pattern", "frozen", "outside the body"
PICTURE_REASONS = (BLANK, NOISE, TEST_PATTERN, FROZEN, OUTSIDE)
"""The reasons that are judged from pictures. The others are facts about the file."""

FROZEN_SECONDS = 12.0
"""A picture that stays this long is frozen, unless the recording's pictures usually stay a third as long."""
NO_TISSUE, MOSTLY_TISSUE = 0.07, 0.5
LEAST_TISSUE_SECONDS, AMPLE_TISSUE_SECONDS = 20.0, 300.0
"""Between these, a recording is endoscopic if it shows more moving tissue than anything else that moves."""
NEAR_SECONDS = 6.0
"""A doubtful picture this close to one outside the body is outside too: a swab on the lens, a gloved hand."""
STEADY = 0.15
"""Of a recording's large steps between embeddings. All such distances are squared."""
STILL, ALIEN = 0.08, 3.0
"""Of the spread of its moving frames."""
LONG_SECONDS = 120.0
MAX_REACH = 30.0
"""A frame stands for the time up to the next one that was looked at, but for no more seconds than this."""


def exclusions(
    times: Floats, sketches: Sketches, duration: float, faults: Sequence[Exclusion] = (), vectors: Floats | None = None
) -> tuple[Exclusion, ...]:
    """What the frames at these times, in any order and at any spacing, add to the file's own faults."""
    times, order = np.unique(times, return_index=True)
    sound = (_reasons_at(times, faults) == "") & (times < duration)
    times, sketches = times[sound], sketches[order[sound]]
    if not len(times):
        return tuple(faults)
    ends = np.minimum(np.append(times[1:], duration), times + MAX_REACH)
    reasons = _judge(times, ends, sketches, endoscopic := is_endoscopic([(times, sketches)]))
    if vectors is not None and endoscopic:
        for reason, rows in _lifeless(vectors[order[sound]], ends - times, reasons == ""):
            reasons[rows] = reason
    seen = [Exclusion(*row) for row in zip(times.tolist(), ends.tolist(), reasons.tolist(), strict=True) if row[2]]
    return overlaid([*seen, *faults])


def is_endoscopic(recordings: Iterable[tuple[Floats, Sketches]]) -> bool:
    """Of the rising times and the sketches of one recording, or of a site's."""
    each = [_evidence(seen[:-1], seen[1:]) @ np.minimum(np.diff(times), MAX_REACH) for times, seen in recordings]
    inside, other = sum(each, np.zeros(2))
    return _is_endoscopic(inside, other, max(1, len(each)))


class Monitor:
    """Judges each frame from its past alone, in constant memory. So a freeze shows only once it has lasted.

    Unless it is told that the recording will be `endoscopic`, it must first see that.
    """

    def __init__(self, faults: Sequence[Exclusion] = (), endoscopic: bool = False) -> None:
        self._faults = faults
        self._last: tuple[float, Sketch] | None = None
        self._still: tuple[float, Sketch] | None = None
        self._stays: deque[float] = deque(maxlen=15)
        self._evidence = np.zeros(2)
        self._endoscopic = endoscopic

    def step(self, seconds: float, sketch: Sketch) -> str | None:
        """Why this frame is not surgery, if it is not."""
        if fault := next((fault for fault in self._faults if fault.start <= seconds < fault.end), None):
            return fault.reason
        before, previous = self._last or (seconds, sketch)
        self._last = seconds, sketch
        self._evidence += _evidence(previous, sketch) * min(seconds - before, MAX_REACH)
        endoscopic = self._endoscopic = self._endoscopic or _is_endoscopic(*self._evidence)
        since, first = self._still = self._still or self._last
        if not _is_unchanged(first, sketch, endoscopic):
            self._stays.append(seconds - since)
            since, _ = self._still = self._last
        frozen = np.asarray(seconds - since >= _longest_stay(self._stays))
        return str(_reasons(sketch, frozen, endoscopic & (tissue(sketch) < NO_TISSUE), endoscopic)) or None


def _lifeless(vectors: Floats, seconds: Floats, kept: Flags) -> Iterator[tuple[str, Indices]]:
    """What only a backbone can tell: an orange logo or a capped lens, and a freeze that flickers, blinks or jitters."""
    steps = np.square(np.diff(vectors, axis=0)).sum(1)
    steps = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))  # to the likelier neighbour
    steady = steps < STEADY * np.quantile(steps[kept] if kept.any() else 0, 0.95)
    if seconds[moving := kept & ~steady].sum() < LONG_SECONDS:
        return
    far, rows = np.square(vectors - vectors[moving].mean(0)).sum(1), np.arange(len(vectors))
    spread = np.median(far[moving])
    for first, past in runs(steady):
        if steady[first] and seconds[run := rows[first:past]].sum() >= LONG_SECONDS:
            apart = np.square(vectors[run] - vectors[run].mean(0)).sum(1)
            yield FROZEN, run[kept[run] & (apart < 3 * STILL * spread) & (np.median(apart) < STILL * spread)]
    for first, past in runs(alien := far > ALIEN * spread):
        if alien[first] and seconds[run := rows[first:past]] @ steady[run] >= 2 * FROZEN_SECONDS:
            yield TEST_PATTERN, run[kept[run]]


def _judge(times: Floats, ends: Floats, sketches: Sketches, endoscopic: bool) -> np.ndarray:
    firsts = _new_pictures(sketches, endoscopic)
    counts = np.diff([*firsts, len(times)])
    stays = times[firsts + counts - 1] - times[firsts]
    frozen = np.repeat(stays >= _longest_stay(np.add.reduceat(ends - times, firsts).tolist()), counts)
    outside = endoscopic & (tissue(sketches) < NO_TISSUE) & (kinds(sketches) == Kind.FILMED) & ~frozen
    marks = np.array([-np.inf, *times[outside], np.inf])
    following = np.searchsorted(marks, times)
    after, before = marks[following] - times <= NEAR_SECONDS, times - marks[following - 1] <= NEAR_SECONDS
    outside = (before & after) | ((before | after) & (tissue(sketches) < MOSTLY_TISSUE))
    return _reasons(sketches, frozen, outside, endoscopic)


def _reasons(sketches: Sketches, frozen: np.ndarray, outside: np.ndarray, endoscopic: bool) -> np.ndarray:
    kind = kinds(sketches)
    drawn = (kind == Kind.GRAPHIC) & (frozen | endoscopic)
    return np.select([kind == Kind.BLANK, kind == Kind.NOISE, drawn, frozen, outside], PICTURE_REASONS, "")


def _changed(earlier: Sketches, later: Sketches, by: int) -> Float[np.ndarray, "*frames"]:
    """The share of the lit cells whose brightness differs by more than that."""
    bright, dim = np.maximum(cells(earlier), cells(later)), np.minimum(cells(earlier), cells(later))
    return (bright - dim > by).sum(-1) / np.maximum(1, (bright > BLACK // 2).sum(-1))


def _is_unchanged(earlier: Sketches, later: Sketches, endoscopic: bool) -> Bool[np.ndarray, "*frames"]:
    """Lossy coding makes a still picture shimmer. Where all else moves, a clock may also tick in its corner."""
    return _changed(earlier, later, 4) <= 0.06 if endoscopic else _changed(earlier, later, 2) == 0


def _new_pictures(sketches: Sketches, endoscopic: bool) -> np.ndarray:
    """Where each stay of one picture begins. A slow drift ends a stay, since frames are compared with its first."""
    firsts = [0]
    for index, same in enumerate(_is_unchanged(sketches[:-1], sketches[1:], endoscopic).tolist(), start=1):
        if not (same and _is_unchanged(sketches[firsts[-1]], sketches[index], endoscopic)):
            firsts.append(index)
    return np.array(firsts)


def _longest_stay(stays: Sequence[float]) -> float:
    return max(FROZEN_SECONDS, 3 * statistics.median_low(stays)) if len(stays) > 3 else FROZEN_SECONDS


def _evidence(earlier: Sketches, later: Sketches) -> Bool[np.ndarray, "2 *frames"]:
    """Whether a step shows tissue in motion, and whether it shows any other filmed motion."""
    changed, filmed = _changed(earlier, later, 4), kinds(later) == Kind.FILMED
    inside = filmed & (changed > 0.15) & (tissue(later) > MOSTLY_TISSUE / 2)
    return np.array([inside, filmed & (changed > 0.06) & ~inside])


def _is_endoscopic(inside_seconds: float, other_seconds: float, recordings: int = 1) -> bool:
    return bool(inside_seconds > min(max(other_seconds, LEAST_TISSUE_SECONDS), recordings * AMPLE_TISSUE_SECONDS))


def _reasons_at(times: Floats, stretches: Sequence[Exclusion]) -> np.ndarray:
    """The reason at each rising time, or nothing."""
    reasons = np.full(len(times), "", object)
    spans = np.searchsorted(times, [(stretch.start, stretch.end) for stretch in stretches]).tolist()
    for (first, past), stretch in zip(spans, stretches, strict=True):
        reasons[first:past] = stretch.reason
    return reasons


def overlaid(stretches: Sequence[Exclusion]) -> tuple[Exclusion, ...]:
    """In time order, with later stretches covering earlier ones, and neighbours of one reason joined."""
    edges = np.unique([(stretch.start, stretch.end) for stretch in stretches])
    reasons = _reasons_at(edges[:-1], stretches)
    return tuple(
        Exclusion(float(edges[first]), float(edges[past]), reasons[first])
        for first, past in runs(reasons)
        if reasons[first]
    )
