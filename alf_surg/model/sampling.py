"""Which frames to embed: a cheap pass over the recording, then more where the timeline is in doubt or changes.

The choice rests on the recording and the adapter alone, never on what the cache holds. Every time chosen is one of the
sampling times, so a dense pass covers them all.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alf_surg.core.arrays import Floats, Indices
from alf_surg.core.timeline import Timeline, bounds, on_screen, sample_times
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.model.modeling import AlfSurgForPhaseRecognition


class Decoded(NamedTuple):
    frames: Embeddings
    scores: Floats
    timeline: Timeline


def coarse_times(model: AlfSurgForPhaseRecognition, duration: float) -> Floats:
    """As few of the sampling times as the model needs away from the changes of phase."""
    return sample_times(duration, model.config.fps)[:: _stride(model, duration)]


def refine(
    model: AlfSurgForPhaseRecognition,
    duration: float,
    embed: Callable[[Floats], Embeddings],
    labels: Timeline | None = None,
    key_frames: Floats | None = None,
) -> Decoded:
    """Decode, embed more frames where they could change the result, and decode again.

    Given the `key_frames`, the first pass is sparser, and the nearest frame stands in at a coarse time that it skips.
    """
    config = model.config
    every, coarse = sample_times(duration, config.fps), coarse_times(model, duration)
    step = _stride(model, duration) / config.fps
    times = embedded = coarse
    if key_frames is not None and len(key_frames) and len(coarse) < len(every):
        embedded = cheap_times(every, np.asarray(key_frames), config.first_stride * step)
    known: dict[float, Floats] = {}  # a scorer that reads several frames at once gets them all in the first round
    for rounds_left in range(config.refinements, -1, -1):
        frames, new = embed(embedded), np.flatnonzero(~np.isin(embedded, list(known)))
        known.update(zip(embedded[new], model.score(frames.take(new) if known else frames), strict=True))
        rows = _nearest(embedded, times)
        shown = replace(replace(frames, patches=None).take(rows), times=times.astype(np.float64))
        timeline = model.decode(shown, labels, scores=(scores := np.array([known[time] for time in embedded[rows]])))
        if timeline.unfamiliar or not rounds_left:
            break
        changes = np.union1d(bounds(timeline), bounds(timeline.excluded))
        changes = changes[(changes > 0) & (changes < duration)]
        doubts = np.union1d(changes, timeline.times[timeline.probabilities.max(1) < config.refine_below])
        near = coarse[np.abs(doubts[_nearest(doubts, coarse)] - coarse) < 1.25 * step] if len(doubts) else coarse[:0]
        between = every[np.isin(on_screen(times, every), on_screen(times, changes - 1e-3))]
        if len(finer := np.unique(np.concatenate([embedded, near, between]))) == len(embedded):
            break
        times, embedded = np.union1d(times, between), finer
    return Decoded(replace(frames.take(rows), times=shown.times), scores, timeline)


def cheap_times(times: Floats, key_frames: Floats, spacing: float) -> Floats:
    """Of evenly spaced times, some that are 0.75 to 1.5 spacings apart and whose frames cost least to decode.

    A frame costs all those since its key frame. Where none is in reach, decoding must go on from the last time anyway.
    """
    keys = np.append(0.0, key_frames)
    latest = keys[on_screen(keys, times + 1e-3)]
    chosen = [0]
    while (now := times[chosen[-1]]) + spacing <= times[-1]:
        near = np.arange(*np.searchsorted(times, [now + 0.75 * spacing, now + 1.5 * spacing + 1e-6]))
        costs = np.where(latest[near] > now, (times[near] - latest[near]).round(1), np.inf)
        chosen.append(near[np.lexsort((np.abs(times[near] - now - spacing), costs))[0]])
    return times[chosen]


def _stride(model: AlfSurgForPhaseRecognition, duration: float) -> int:
    return 1 if model.window > 1 else model.decoder.stride(model.config.fps, duration)


def _nearest(rising: Floats, times: Floats) -> Indices:
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, times)
