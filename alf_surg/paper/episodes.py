"""The paper's shots, which are chunks of consecutive frames, and the training episodes that are made of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from alf_surg.core.arrays import Indices
from alf_surg.core.timeline import on_screen
from alf_surg.stages import Operation

FOLDS = 3
MAX_SUPPORT = 8
MAX_QUERIES = 16
"""Each query meets every phase, so without a bound a step's cost would grow with the square of the phases."""


class Shots(NamedTuple):
    """Every phase's shots, padded to the largest count."""

    frames: Float[Tensor, "phases shots frames dim"]
    recordings: Int[Tensor, "phases shots"]
    """The number of each shot's recording, and -1 for padding."""

    @property
    def mask(self) -> Bool[Tensor, "phases shots"]:
        return self.recordings >= 0

    def at_most(self, count: int) -> "Shots":
        """Of each phase, evenly spread."""
        kept = [spread(own, min(own, count)) for own in self.mask.sum(1).tolist()]
        return _padded(*([own[rows] for own, rows in zip(part, kept, strict=True)] for part in self))


class Fold(NamedTuple):
    frames: Float[Tensor, "phases shots frames dim"]
    support: Bool[Tensor, "phases shots"]
    queries: Bool[Tensor, "phases shots"]


def gather_shots(operations: Sequence[Operation], phases: Sequence[str], fps: float, length: int) -> Shots:
    """Tile the labelled stretches with chunks. Blank frames are left out, unless a phase has nothing else."""
    found: dict[str, list[tuple[int, Indices]]] = {phase: [] for phase in phases}
    for number, (embeddings, labels) in enumerate(operations):
        for row in (row for row in labels if row.phase in found):
            rows = on_screen(embeddings.times, row.times(fps))
            found[row.phase] += [(number, chunk) for chunk in np.array_split(rows, max(1, round(len(rows) / length)))]
    frames, recordings, none = [], [], torch.empty(0, length, operations[0].embeddings.vectors.shape[1])
    for chunks in found.values():
        shown = [(number, rows[~operations[number].embeddings.blank[rows]]) for number, rows in chunks]
        kept = [(number, rows) for number, rows in shown if len(rows)] or chunks
        vectors = [operations[number].embeddings.vectors[rows[spread(len(rows), length)]] for number, rows in kept]
        frames.append(torch.stack(vectors) if kept else none)
        recordings.append(torch.tensor([number for number, _ in kept], dtype=torch.long))
    return _padded(frames, recordings)


def split_folds(shots: Shots) -> Iterator[Fold]:
    """Each shot is a query in one fold, whose support is as unlike it as the labels allow.

    That is other recordings or else, in this order, the phase's other shots or the other half of its only shot.
    """
    frames, numbers, length = [], [], shots.frames.shape[2]
    for own, recordings in zip(*shots, strict=True):
        own, folds = own[recordings >= 0], recordings[recordings >= 0] % FOLDS
        if len(own) == 1:
            own = own[0, spread(length, 2 * length)].unflatten(0, (2, length))
        frames.append(own)
        numbers.append(folds if len(folds.unique()) > 1 else torch.from_numpy(spread(FOLDS, len(own))))
    padded, folds = _padded(frames, numbers)
    return (Fold(padded, (folds >= 0) & (folds != fold), folds == fold) for fold in folds[folds >= 0].unique())


def sample_episode(fold: Fold, generator: torch.Generator) -> dict[str, Tensor]:
    """Up to `MAX_SUPPORT` shots of each phase, and one query of each of up to `MAX_QUERIES` phases."""
    order = torch.rand(fold.support.shape, generator=generator) + 1
    shots = (order * fold.support).topk(min(MAX_SUPPORT, int(fold.support.sum(1).max()))).indices
    phases = torch.randperm(len(order), generator=generator)
    asked = phases[fold.queries.any(1)[phases]][:MAX_QUERIES]
    return {
        "frames": fold.frames[asked, (order * fold.queries).argmax(1)[asked]],
        "labels": asked,
        "shots": fold.frames[torch.arange(len(order))[:, None], shots],
        "shot_mask": fold.support.gather(1, shots),
    }


def spread(available: int, wanted: int) -> Indices:
    """`wanted` evenly spread positions among `available`, with repeats if there are too few."""
    return ((np.arange(wanted) + 0.5) * available / max(wanted, 1)).astype(np.int64)


def _padded(frames: list[Tensor], numbers: list[Tensor]) -> Shots:
    return Shots(pad_sequence(frames, batch_first=True), pad_sequence(numbers, batch_first=True, padding_value=-1))
