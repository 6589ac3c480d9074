"""Sharing recordings among the processes of `accelerate launch`."""

import os
from collections.abc import Sequence
from datetime import timedelta

import torch

from alf_surg.core.recording import Recording

SLOWEST_PROCESS = timedelta(days=7)
"""How long the first process to finish waits for the last."""


def process_place() -> tuple[int, int]:
    """This process's number, counted from 0 over all machines, and how many there are. No connection is made."""
    for rank, size in (
        ("RANK", "WORLD_SIZE"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
    ):
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1


def join_processes() -> bool:
    """Connect to the other processes, so that results can be gathered. Returns whether there are any."""
    if process_place()[1] == 1:
        return False
    from accelerate import PartialState  # a second of imports that one process need not pay

    PartialState(cpu=not torch.cuda.is_available(), timeout=SLOWEST_PROCESS)
    return True


def shares(recordings: Sequence[Recording], count: int) -> list[list[Recording]]:
    """Deal the recordings out, longest first, each to the share with the least so far. Each share keeps their order."""
    loads = [0.0] * count
    owners = {}
    for index, recording in sorted(enumerate(recordings), key=lambda entry: (-entry[1].duration, entry[1].name)):
        owners[index] = loads.index(min(loads))
        loads[owners[index]] += recording.duration
    return [[one for index, one in enumerate(recordings) if owners[index] == share] for share in range(count)]


def my_share(recordings: Sequence[Recording]) -> list[Recording]:
    """This process's recordings: all of them, unless it is one of several."""
    rank, count = process_place()
    return shares(recordings, count)[rank]
