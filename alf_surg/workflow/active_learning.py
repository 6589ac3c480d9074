"""Which stretches are worth labelling next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from sklearn.cluster import KMeans

from alf_surg.core.arrays import Flags, Floats
from alf_surg.core.timeline import UNLABELED, Segment, Timeline, on_screen
from alf_surg.stages import Operation
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.settings import HMMSettings
from alf_surg.workflow.training_set import Example

REACH_SECONDS = 60.0
"""A labelled stretch tells about this far into its surroundings, and a boundary may be this far off."""
LEAST_DOUBT = 0.2
"""A few labels can be sure and wrong, so a confident stretch is still worth something."""


class Stretch(NamedTuple):
    example: int
    cells: slice


def stretches_to_label(
    operations: Sequence[Operation],
    usable: Sequence[Flags],
    phases: Sequence[str],
    results: Sequence[Timeline] | None,
    count: int,
    seconds: float,
) -> list[Timeline]:
    """Stretches among the `usable` frames. With the operations' `results`, each has the phase that they give it."""
    examples, beliefs, ends = [], [], []
    for index in (index for index, flags in enumerate(usable) if flags.any()):
        frames, labels = operations[index]
        cells = Cells.over(frames.times, frames.duration, HMMSettings())
        vectors, shown = cells.pool(frames.vectors.numpy(), usable[index])
        marks = cells.label(operations[index].frame_labels(phases))
        examples.append(Example(vectors, vectors, shown, marks, cells.seconds, labels))
        ends.append(frames.duration)
        if results:
            starts = np.arange(cells.size) * cells.seconds
            beliefs.append(results[index].probabilities[on_screen(results[index].times, starts)])
    chosen = most_telling(examples, beliefs, count, seconds) if results else most_distinct(examples, count, seconds)

    rows: dict[str, list[Segment]] = {}
    for index, span in sorted(chosen, key=lambda one: (examples[one.example].timeline.video, one.cells.start)):
        start, end = span.start * examples[index].seconds, min(span.stop * examples[index].seconds, ends[index])
        belief = beliefs[index][span].mean(0) if results else None
        guess = ("", None) if belief is None else (phases[belief.argmax()], round(float(belief.max()), 3))
        rows.setdefault(examples[index].timeline.video, []).append(Segment(start, end, *guess))
    return [Timeline(video, tuple(segments)) for video, segments in rows.items()]


def most_telling(examples: Sequence[Example], beliefs: Sequence[Floats], count: int, seconds: float) -> list[Stretch]:
    """Doubtful stretches, away from the labels, of the phases that their recordings have shown least."""
    beliefs = [
        gaussian_filter1d(own, REACH_SECONDS / e.seconds, axis=0) for e, own in zip(examples, beliefs, strict=True)
    ]
    taken = [example.labels != UNLABELED for example in examples]
    taught = np.array([example.marks(beliefs[0].shape[1]).sum(0) * example.seconds / seconds for example in examples])

    def worth(index: int) -> Floats:
        example, believed = examples[index], beliefs[index]
        need = 1 / (1 + taught[index]) ** 2
        near = gaussian_filter1d(taken[index].astype(float), REACH_SECONDS / example.seconds)
        doubt = 1 - np.square(believed).sum(1)
        return _open_windows((LEAST_DOUBT + doubt) * (believed @ need) * (1 - near), example, taken[index], seconds)

    chosen: list[Stretch] = []
    windows = [worth(index) for index in range(len(examples))]
    while len(chosen) < count and (stretch := _best(windows, examples, seconds)):
        chosen.append(stretch)
        taken[stretch.example][stretch.cells] = True
        taught[stretch.example] += beliefs[stretch.example][stretch.cells].mean(0)
        windows[stretch.example] = worth(stretch.example)
    return chosen


def most_distinct(examples: Sequence[Example], count: int, seconds: float, seed: int = 0) -> list[Stretch]:
    """With no labels yet: the most typical stretch of each of `count` kinds, by look and by place in the operation."""
    looks = [_looks(example, seconds) for example in examples]
    pool = np.concatenate([own[example.usable] for own, example in zip(looks, examples, strict=True)])
    pool = pool[:: len(pool) // 5000 + 1]
    kinds = KMeans(min(count, len(np.unique(pool, axis=0))), n_init=1, random_state=seed).fit(pool).cluster_centers_
    chosen, taken = [], [np.zeros(len(example.labels), bool) for example in examples]
    for kind in kinds:
        likeness = [own @ kind - np.square(own).sum(1) / 2 for own in looks]
        windows = [_open_windows(*parts, seconds) for parts in zip(likeness, examples, taken, strict=True)]
        if stretch := _best(windows, examples, seconds):
            chosen.append(stretch)
            taken[stretch.example][stretch.cells] = True
    return chosen


def _looks(example: Example, seconds: float) -> Floats:
    """Each cell's surroundings less the recording's mean, at unit variance, with its place beside it."""
    centered = (example.vectors - example.vectors[example.usable].mean(0)) * example.usable[:, None]
    look = uniform_filter1d(centered, _length(example, seconds), axis=0)
    place = np.linspace(-1, 1, len(look), dtype=look.dtype)[:, None]
    return np.hstack([look / (np.sqrt(look.var(0).sum()) + 1e-9), place])


def _open_windows(values: Floats, example: Example, taken: Flags, seconds: float) -> Floats:
    """The mean value of the window that starts at each cell; -inf if it holds a taken cell or shows little."""

    def means(cells: Floats | Flags) -> Floats:
        return np.lib.stride_tricks.sliding_window_view(cells, _length(example, seconds)).mean(-1)

    return np.where((means(taken) == 0) & (means(example.usable) > 0.75), means(values), -np.inf)


def _best(windows: Sequence[Floats], examples: Sequence[Example], seconds: float) -> Stretch | None:
    index = int(np.argmax([own.max() for own in windows]))
    first = int(windows[index].argmax())
    is_open = np.isfinite(windows[index][first])
    return Stretch(index, slice(first, first + _length(examples[index], seconds))) if is_open else None


def _length(example: Example, seconds: float) -> int:
    return min(len(example.labels), max(1, round(seconds / example.seconds)))
