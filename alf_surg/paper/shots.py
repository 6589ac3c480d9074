"""The paper's shots, which are chunks of consecutive frames, and the training episodes that are made of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from alf_surg.core.arrays import Floats, Indices
from alf_surg.core.timeline import Timeline, on_screen
from alf_surg.stages import Operation

MAX_SUPPORT = 8
MAX_QUERIES = 16
"""Each query meets every phase, so with one for each, a step's cost would grow with the square of the phases."""


class Chunk(NamedTuple):
    video: str
    times: Floats


class Shots(NamedTuple):
    """Every phase's shots, padded to the largest count."""

    frames: Float[Tensor, "phases shots frames dim"]
    mask: Bool[Tensor, "phases shots"]


def plan_chunks(labels: Iterable[Timeline], phases: Sequence[str], fps: float, chunk_frames: int) -> list[list[Chunk]]:
    """For each phase, the chunks that tile its labelled stretches."""
    planned: dict[str, list[Chunk]] = {phase: [] for phase in phases}
    for timeline in labels:
        for segment in (segment for segment in timeline if segment.phase in planned):
            times = segment.times(fps)
            chunks = np.array_split(times, max(1, round(len(times) / chunk_frames)))
            planned[segment.phase] += [Chunk(timeline.video, chunk) for chunk in chunks]
    return list(planned.values())


def gather_shots(operations: Iterable[Operation], planned: list[list[Chunk]], chunk_frames: int) -> Shots:
    """Look up the planned shots' embeddings. Blank frames are left out, unless a phase has nothing else."""
    embeddings = {operation.labels.video: operation.embeddings for operation in operations}
    dim = next(iter(embeddings.values())).vectors.shape[1]
    frames = []
    for shots in planned:
        found = [(shot.video, on_screen(embeddings[shot.video].times, shot.times)) for shot in shots]
        shown = [(video, rows[~embeddings[video].blank[rows]]) for video, rows in found]
        kept = [(video, rows) for video, rows in shown if len(rows)] or found
        chunks = [embeddings[video].vectors[rows[spread(len(rows), chunk_frames)]] for video, rows in kept]
        frames.append(torch.stack(chunks) if chunks else torch.empty(0, chunk_frames, dim))
    mask = pad_sequence([torch.ones(len(chunks), dtype=torch.bool) for chunks in frames], batch_first=True)
    return Shots(pad_sequence(frames, batch_first=True), mask)


def sample_episode(shots: Shots, generator: torch.Generator) -> dict[str, Tensor]:
    """For each phase, hold one shot out as the query and draw up to `MAX_SUPPORT` others as its support.

    A phase with one shot has that shot's frames split at random in two, each half stretched back to full length.
    Of very many phases, only `MAX_QUERIES` are asked about.
    """
    phases, _, length, _ = shots.frames.shape
    labels = torch.arange(phases)
    shuffled = torch.rand(shots.mask.shape, generator=generator).masked_fill(~shots.mask, 2).argsort(-1)
    held_out, others = shuffled[:, 0], shuffled[:, 1 : MAX_SUPPORT + 1] if shuffled.shape[1] > 1 else shuffled
    query = shots.frames[labels, held_out]
    support, mask = shots.frames[labels[:, None], others], shots.mask.gather(1, others)

    lone = shots.mask.sum(-1) == 1
    halves = torch.randperm(length, generator=generator).repeat(2 if length == 1 else 1).chunk(2)
    first, second = (half.sort().values[spread(len(half), length)] for half in halves)
    support[lone, 0], mask[lone, 0] = query[lone][:, first], True
    query[lone] = query[lone][:, second]
    asked = torch.randperm(phases, generator=generator)[:MAX_QUERIES] if phases > MAX_QUERIES else labels
    return {"frames": query[asked], "labels": asked, "shots": support, "shot_mask": mask}


def spread(available: int, wanted: int) -> Indices:
    """`wanted` evenly spread positions among `available`, with repeats if there are too few."""
    return ((np.arange(wanted) + 0.5) * available / max(wanted, 1)).astype(np.int64)
