"""From labelled stretches of any length to the paper's shots: chunks of consecutive frames."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from alf_surg.core.timeline import Segment, Timeline
from alf_surg.data.operations import Operation


class Shot(NamedTuple):
    video: str
    times: NDArray[np.float64]


class Shots(NamedTuple):
    """Every phase's shots, padded to the largest count."""

    frames: Float[Tensor, "phases shots frames dim"]
    mask: Bool[Tensor, "phases shots"]
    operations: list[int]
    """For each phase, how many recordings its shots come from."""


def plan_shots(
    labels: Iterable[Timeline], phases: Sequence[str], fps: float, chunk_frames: int, limit: int | None = None
) -> list[list[Shot]]:
    """Tile the labelled stretches with chunks. A phase with more than `limit` keeps that many, evenly spread."""
    planned: dict[str, list[Shot]] = {phase: [] for phase in phases}
    for timeline in labels:
        for segment in timeline.segments:
            if segment.phase in planned:
                times = _times_within(segment, fps)
                chunks = np.array_split(times, max(1, round(len(times) / chunk_frames)))
                planned[segment.phase] += [Shot(timeline.video, chunk) for chunk in chunks]
    return [[shots[i] for i in spread(len(shots), min(len(shots), limit or len(shots)))] for shots in planned.values()]


def gather_shots(operations: Iterable[Operation], planned: list[list[Shot]], chunk_frames: int) -> Shots:
    """Look up the planned shots' embeddings. Blank frames are left out, unless a phase has nothing else."""
    embeddings = {operation.labels.video: operation.embeddings for operation in operations}
    dim = next(iter(embeddings.values())).vectors.shape[1]
    frames, counts = [], []
    for shots in planned:
        found = [(shot.video, frames_on_screen(embeddings[shot.video].times, shot.times)) for shot in shots]
        shown = [(video, rows[~embeddings[video].blank[rows]]) for video, rows in found]
        kept = [(video, rows) for video, rows in shown if len(rows)] or found
        chunks = [embeddings[video].vectors[rows[spread(len(rows), chunk_frames)]] for video, rows in kept]
        frames.append(torch.stack(chunks) if chunks else torch.empty(0, chunk_frames, dim))
        counts.append(len({video for video, _ in kept}))
    mask = pad_sequence([torch.ones(len(chunks), dtype=torch.bool) for chunks in frames], batch_first=True)
    return Shots(pad_sequence(frames, batch_first=True), mask, counts)


def frames_on_screen(embedded: NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.int64]:
    """For each time, the position of the last embedded frame at or before it, or else of the first."""
    return (np.searchsorted(embedded, times + 1e-4, side="right") - 1).clip(min=0)


def spread(available: int, wanted: int) -> NDArray[np.int64]:
    """`wanted` evenly spread positions among `available`, with repeats if there are too few."""
    return ((np.arange(wanted) + 0.5) * available / max(wanted, 1)).astype(np.int64)


def _times_within(segment: Segment, fps: float) -> NDArray[np.float64]:
    """The sampling times inside a stretch, or its middle if it is too short to hold one."""
    first, past = np.ceil(np.array([segment.start, segment.end]) * fps - 1e-6)
    times = np.arange(first, past) / fps if past > first else np.array([(segment.start + segment.end) / 2])
    return np.abs(np.round(times, 6))
