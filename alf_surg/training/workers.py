"""Numbered pieces of work, done in the worker processes of a `DataLoader`. They end when their parent does."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from alf_surg.core.errors import AlfSurgError

Piece = TypeVar("Piece")


def in_workers(make: Callable[[int], Piece], numbers: range, workers: int, **loader_options: Any) -> Iterator[Piece]:
    """`map(make, numbers)` in that many other processes or, with none, in this one."""
    if not workers:
        yield from map(make, numbers)
        return
    # With a generator of its own, starting the loader leaves the caller's seeded randomness alone.
    options = {"generator": torch.Generator(), **loader_options}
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
