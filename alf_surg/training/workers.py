"""How training shares out the cores: threads for the model, and processes that read ahead for it."""

import multiprocessing
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from alf_surg.core.errors import AlfSurgError
from alf_surg.embedding.threads import on_one_core

LARGE_MODEL = 2_000_000
"""Parameters from which threads pay."""
MAX_WORKERS = 14
SHARED_MEMORY = 400_000_000
"""Bytes that a worker's waiting batches may take."""

Piece = TypeVar("Piece")


@contextmanager
def sparing_cores(model: torch.nn.Module) -> Iterator[None]:
    """Give a large model half the cores, and a small one a single core, so that its sums never depend on how many.

    Each operation waits for its slowest thread, so on all cores one other busy program would stall every one of them.
    """
    half = torch.get_num_threads() // 2
    with on_one_core():
        if half > 1 and sum(parameter.numel() for parameter in model.parameters()) >= LARGE_MODEL:
            torch.set_num_threads(half)
        yield


def default_workers(device: torch.device) -> int:
    """For a GPU, this process's share of the cores but one. A CPU trains so slowly that two keep up with it."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 0  # a worker that is not forked would run the user's script again
    neighbors = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    spare = len(os.sched_getaffinity(0)) // neighbors - 1
    room = shutil.disk_usage("/dev/shm").free // SHARED_MEMORY // neighbors  # a container may allow just 64 MB
    return max(0, min(spare, room, 2 if device.type == "cpu" else MAX_WORKERS))


def in_workers(make: Callable[[int], Piece], numbers: range, workers: int, **loader_options: Any) -> Iterator[Piece]:
    """`map(make, numbers)` in that many other processes, which end when this one does, or with none in this one."""
    if not workers:
        yield from map(make, numbers)
        return
    # With a generator of its own, starting the loader leaves the caller's seeded randomness alone.
    start = "fork" if sys.platform == "linux" else "spawn"
    options: dict[str, Any] = {"generator": torch.Generator(), "multiprocessing_context": start, **loader_options}
    for piece in DataLoader(_Numbered(make), batch_size=None, sampler=numbers, num_workers=workers, **options):
        if isinstance(piece, AlfSurgError):
            raise piece
        yield piece


class _Numbered(Dataset):
    """A user's mistake comes back as a value, or a worker would bury it in a traceback."""

    def __init__(self, make: Callable[[int], object]) -> None:
        self.make = make

    def __getitem__(self, number: int) -> object:
        try:
            return self.make(number)
        except AlfSurgError as error:
            return error
