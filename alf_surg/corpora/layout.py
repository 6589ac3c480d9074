"""What makes one public corpus differ from another."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from alf_surg.labels.rows import Sheet

Splits = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Layout:
    """Patterns match a whole name in any letter case, and their one group is the operation's number."""

    title: str
    procedure: str
    name: str
    """How an operation is called, from its number: `video{:02}`."""
    operations: int
    media: str
    """A video without its extension, a folder of frames, or what stands before the number in a frame's name."""
    label_files: tuple[str, ...]
    """The kinds of label file, best first."""
    expected: str
    """For messages: the names that are looked for."""
    source: str
    """For messages: where to get it."""
    read: Callable[[list[Path]], list[Sheet]]
    """Label files of one kind as sheets in seconds, one a file, with phases by name."""
    splits: Mapping[str, Splits]
    """The official divisions by name. The first is the default."""
    paper_phases: tuple[str, ...] = ()
    """The phases that the ALF-Surg paper uses, where those are not all."""
    center: str = ""
    """In MultiBypass140, the folder that holds this centre's split pickles."""


def number_in(pattern: str, name: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(pattern, name, re.IGNORECASE | re.ASCII)) else None


def consecutive(name: str, train: int, validation: int, test: int) -> Splits:
    """Splits of these sizes that take the operations in the order of their numbers."""
    names = tuple(name.format(number + 1) for number in range(train + validation + test))
    return {
        "train": names[:train],
        "validation": names[train : train + validation],
        "test": names[train + validation :],
    }
