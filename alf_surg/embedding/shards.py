"""Shards of embedded frames: looking times up in them, and saving them as work goes on.

A row stands for one frame and the whole time that it is on screen, from `start` to `end`. So any rate finds the rows
of any other, and a frame is embedded once however many times fall on it.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from alf_surg.embedding.cache import Entry, Shard

SAVE_EVERY = 5.0
"""Seconds of work that a kill may lose."""


class Table:
    """A row for each of the wanted times, filled from shards in any order."""

    def __init__(self, times: NDArray[np.float64]) -> None:
        self.times = times
        self.columns: dict[str, np.ndarray] = {}
        self._order = np.argsort(times)
        self._rising = times[self._order]
        self._filled = np.zeros(len(times), bool)

    def fill(self, shard: Shard) -> None:
        firsts, lasts = (np.searchsorted(self._rising, shard[edge]) for edge in ("start", "end"))
        counts = lasts - firsts
        rows = np.repeat(np.arange(len(counts)), counts)
        places = self._order[np.arange(len(rows)) + np.repeat(lasts - counts.cumsum(), counts)]
        for name, column in shard.items():
            if name not in self.columns:
                self.columns[name] = np.zeros((len(self.times), *column.shape[1:]), column.dtype)
            self.columns[name][places] = column[rows]
        self._filled[places] = True

    @property
    def filled(self) -> int:
        return int(np.count_nonzero(self._filled))

    def missing(self) -> NDArray[np.float64]:
        """The times without a row, rising."""
        return np.unique(self.times[~self._filled])


def joined(shards: Sequence[Shard]) -> Shard:
    return {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]} if shards else {}


@contextmanager
def saving_to(entry: Entry, check: Callable[[], None]) -> Iterator[Callable[[Shard], None]]:
    """A function that collects shards and saves them as one every few seconds, and at the end, however that comes.

    `check` raises if the frames can no longer be trusted to be the entry's, and then they are dropped.
    """
    unsaved: list[Shard] = []
    due = time.monotonic() + SAVE_EVERY

    def save() -> None:
        if unsaved:
            whole = joined(unsaved)
            unsaved.clear()
            check()
            entry.add(whole)

    def collect(shard: Shard) -> None:
        nonlocal due
        unsaved.append(shard)
        if time.monotonic() >= due:
            save()
            due = time.monotonic() + SAVE_EVERY

    try:
        yield collect
    finally:
        save()
