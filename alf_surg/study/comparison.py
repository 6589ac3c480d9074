"""Groups of recordings, phase by phase: medians, quartiles and the differences between medians."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from alf_surg.study.case import Case
from alf_surg.study.result import DRAWS

RESAMPLES = 1000
WHOLE = "All phases"


class Sample(NamedTuple):
    """One duration in each recording of a group."""

    seconds: NDArray[np.float64]
    draws: NDArray[np.float64]
    """`[recordings, draws]`: what else each duration may be, as far as the model can tell."""


class Summary(NamedTuple):
    group: str
    seconds: list[float]
    quartiles: tuple[float, float, float]
    difference: float | None = None
    """Of its median from the first group's."""
    interval: tuple[float, float] | None = None


def compare(groups: Mapping[str, Sequence[Case]], phases: Sequence[str]) -> dict[str, list[Summary]]:
    """For each phase, and for their sum, the groups in which it occurs. A recording without it does not count."""
    measures: dict[str, list[Summary]] = {}
    for measure, counted in {**{phase: [phase] for phase in phases}, WHOLE: phases}.items():
        samples = {group: _sample(cases, counted) for group, cases in groups.items()}
        measures[measure], first = [], next(iter(samples.values()), None)
        for group, sample in samples.items():
            if len(sample.seconds):
                low, median, high = np.percentile(sample.seconds, [25, 50, 75]).tolist()
                contrast = difference(first, sample) if first and first is not sample and len(first.seconds) else ()
                measures[measure].append(Summary(group, sample.seconds.tolist(), (low, median, high), *contrast))
    return measures


def difference(first: Sample, second: Sample) -> tuple[float, tuple[float, float] | None]:
    """The second median less the first, and its 90% interval.

    The standard error comes from a bootstrap that draws recordings, and for each one of the model's draws. Student's t
    widens it for small groups. A group of one says nothing about its spread, and gives no interval.
    """
    found, size = float(np.median(second.seconds) - np.median(first.seconds)), min(len(first[0]), len(second[0]))
    if size < 2:
        return found, None
    random = np.random.default_rng(0)
    error = np.std(_medians(second, random) - _medians(first, random)) * np.sqrt(size / (size - 1))
    margin = float(error * stdtrit(2 * (size - 1), 0.95))
    return found, (found - margin, found + margin)


def _medians(sample: Sample, random: np.random.Generator) -> NDArray[np.float64]:
    shape = (RESAMPLES, len(sample.seconds))
    return np.median(sample.draws[random.integers(shape[1], size=shape), random.integers(DRAWS, size=shape)], axis=1)


def _sample(cases: Sequence[Case], phases: Sequence[str]) -> Sample:
    seconds, draws = [], []
    for case in cases:
        if total := sum(case.durations[phase].seconds for phase in phases if phase in case.durations):
            drawn, known = case.timeline.sampled_durations, case.timeline.phases
            columns = [known.index(phase) for phase in phases if phase in known and drawn.size]
            rest = total - sum(case.durations[known[column]].seconds for column in columns)
            seconds.append(total)
            draws.append(np.resize(drawn[:, columns].sum(axis=1), DRAWS) + rest)
    return Sample(np.array(seconds), np.array(draws))
