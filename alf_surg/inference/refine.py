"""Embedding less: a coarse pass over the recording, then every frame only where the phase changes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.timeline import sample_times
from alf_surg.inference.segments import Decision

COARSE_SECONDS = 4.0
"""Frames closer than this show much the same, and the briefest phases still get several."""
MIN_COARSE_FRAMES = 120
"""A short recording is cheap, and may have short phases, so its coarse pass is finer."""
MAX_ROUNDS = 4

Times = NDArray[np.float64]


def coarse_times(duration: float, fps: float) -> Times:
    """Every few of the sampling times."""
    times = sample_times(duration, fps)
    return times[:: max(1, min(int(COARSE_SECONDS * fps), len(times) // MIN_COARSE_FRAMES))]


def refine(duration: float, fps: float, decide: Callable[[Times], Decision]) -> tuple[Times, Decision]:
    """Decide on the coarse times, add the skipped ones around each change of phase, and decide again."""
    every, times = sample_times(duration, fps), coarse_times(duration, fps)
    decision = decide(times)
    for _ in range(MAX_ROUNDS):
        changes = np.flatnonzero(np.diff(decision.choice))
        wanted = np.isin(np.searchsorted(times, every, side="right") - 1, changes)
        finer = np.union1d(times, every[wanted])
        if len(finer) == len(times) or decision.unfamiliar:
            break
        times, decision = finer, decide(finer)
    return times, decision
