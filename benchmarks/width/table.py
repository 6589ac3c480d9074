"""Timing rows, and printing them as a Markdown table."""

import os
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Work = Callable[[], Any]


class Row(NamedTuple):
    name: str
    prepare: Callable[[Any], Work]
    """Takes an input and sets it up, off the clock. It returns the work to time."""
    small: Any
    large: Any = None
    """`None` where the work has one size only."""


class Some(NamedTuple):
    """An input that is a number of something."""

    number: int
    things: str

    def __str__(self) -> str:
        return f"{self.number:,} {self.things.removesuffix('s') if self.number == 1 else self.things}"


def print_table(title: str, rows: Iterable[Row], cpu: bool) -> None:
    """A small input that repeats that of the row above is not timed again."""
    clock, unit = (core_seconds, "Core-seconds") if cpu else (time.perf_counter, "Seconds")
    print(f"\n{title}\n\n| | Small | {unit} | Large | {unit} |\n|---|---|--:|---|--:|")
    above = None
    for row in rows:
        repeats, above = (row.name, row.small) == above, (row.name, row.small)
        small = " | " if repeats else _cells(row.prepare, row.small, clock)
        large = " | " if row.large is None else _cells(row.prepare, row.large, clock)
        print(f"| {'' if repeats else row.name} | {small} | {large} |", flush=True)


def core_seconds() -> float:
    """Of this process, and of its children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _cells(prepare: Callable[[Any], Work], size: Any, clock: Callable[[], float]) -> str:
    work = prepare(size)
    started = clock()
    work()
    seconds = clock() - started
    return f"{size} | {seconds:.{1 if seconds >= 1 else 2 if seconds >= 0.1 else 3}f}"
