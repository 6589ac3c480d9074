"""Training episodes, made from the labelled shots and nothing else."""

import torch
from torch import Tensor

from alf_surg.data.shots import Shots, spread

MAX_SUPPORT = 8
MAX_QUERIES = 16
"""Each query meets every phase, so with one for each, a step's cost would grow with the square of the phases."""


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
