"""Names for recordings that are as short as they can be and never collide."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

MAX_NAME_BYTES = 200
"""A file's name may have 255, and results add to the recording's."""
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class Place(NamedTuple):
    """Where a recording lies and what it is called there."""

    folder: Path
    stem: str
    suffix: str = ""

    @classmethod
    def of_file(cls, file: Path) -> Self:
        return cls(file.parent, file.stem, file.suffix)

    @classmethod
    def of_folder(cls, folder: Path, suffix: str = "") -> Self:
        folder = _absolute(folder)
        return cls(folder.parent, folder.name, suffix)


def unique_names(places: Sequence[Place]) -> list[str]:
    """Each place's stem. Namesakes get their folders or, within one folder, their extensions; failing that, a number.

    Names that differ only in letter case count as namesakes, since results are written to files named after them.
    """
    names = [_writable(place.stem) for place in places]
    for group in _namesakes(names):
        for index, name in zip(group, _told_apart([places[index] for index in group]), strict=True):
            names[index] = "/".join(map(_writable, name.split("/")))
    while groups := _namesakes(names):
        for group in groups:
            for count, index in enumerate(group[1:], start=2):
                names[index] += f"-{count}"
    return names


def _writable(name: str) -> str:
    """A name that any table, page or XML file can hold. Bytes that are not UTF-8 are read as Latin-1."""
    latin = _UNDECODED.sub(lambda byte: chr(ord(byte[0]) - 0xDC00), name)
    return _CONTROL.sub("_", latin).encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def _told_apart(places: Sequence[Place]) -> list[str]:
    folders = [_absolute(place.folder).parts[1:] for place in places]
    depth = 0
    while len({folder[::-1][:depth] for folder in folders}) < len(set(folders)):
        depth += 1
    sharing = Counter(folders)
    return [
        "/".join((*folder[::-1][:depth][::-1], place.stem + (place.suffix if sharing[folder] > 1 else "")))
        for folder, place in zip(folders, places, strict=True)
    ]


def _namesakes(names: Sequence[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, name in enumerate(names):
        groups[unicodedata.normalize("NFC", name).casefold()].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _absolute(folder: Path) -> Path:
    return Path(os.path.abspath(folder))  # noqa: PTH100 (unlike resolve, it keeps the names of links)
