"""Embedding less: a coarse pass over the recording, then every frame only where the phase changes."""

from collections.abc import Callable

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.core.timeline import Timeline, bounds, on_screen, sample_times
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.model.modeling import AlfSurgForPhaseRecognition


def coarse_times(model: AlfSurgForPhaseRecognition, duration: float) -> Floats:
    """As few of the sampling times as the model needs away from the changes of phase."""
    fps = model.config.fps
    return sample_times(duration, fps)[:: 1 if model.window > 1 else model.decoder.stride(fps, duration)]


def refine(
    model: AlfSurgForPhaseRecognition,
    duration: float,
    embed: Callable[[Floats], Embeddings],
    labels: Timeline | None = None,
) -> tuple[Embeddings, Timeline]:
    """Decode the coarse pass, add the skipped frames before each boundary, and decode again."""
    every, frames = sample_times(duration, model.config.fps), embed(coarse_times(model, duration))
    timeline = model.decode(frames, labels)
    for _ in range(model.config.refinements):
        boundaries = np.append(bounds(timeline), bounds(timeline.excluded))
        before = on_screen(frames.times, boundaries[(boundaries > 0) & (boundaries < duration)] - 1e-3)
        finer = np.union1d(frames.times, every[np.isin(on_screen(frames.times, every), before)])
        if len(finer) == len(frames) or timeline.unfamiliar:
            break
        timeline = model.decode(frames := embed(finer), labels)
    return frames, timeline
