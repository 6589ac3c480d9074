"""Embedding less: a coarse pass over the recording, then every frame only where the phase changes."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.timeline import sample_times
from alf_surg.inference.segments import Decision
from alf_surg.workflow.cells import stride

MAX_ROUNDS = 4

Times = NDArray[np.float64]
Seen = TypeVar("Seen")


def coarse_times(duration: float, fps: float) -> Times:
    """One of the sampling times for each of the decoder's cells."""
    return sample_times(duration, fps)[:: stride(1 / fps, duration)]


def refine(
    duration: float, fps: float, look: Callable[[Times], Seen], decide: Callable[[Seen], Decision]
) -> tuple[Seen, Decision]:
    """Decide on the coarse times, add the skipped ones around each change of phase, and decide again."""
    every, times = sample_times(duration, fps), coarse_times(duration, fps)
    decision = decide(seen := look(times))
    for _ in range(MAX_ROUNDS):
        changes = np.flatnonzero(np.diff(decision.choice))
        wanted = np.isin(np.searchsorted(times, every, side="right") - 1, changes)
        finer = np.union1d(times, every[wanted])
        if len(finer) == len(times) or decision.unfamiliar:
            break
        times, decision = finer, decide(seen := look(finer))
    return seen, decision
