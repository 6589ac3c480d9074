"""One walk through a download, to find its label files, videos and frames by name at any depth."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from alf_surg.core.errors import AlfSurgError
from alf_surg.corpora.layout import Layout, number_in
from alf_surg.video.container import SUFFIXES
from alf_surg.video.stills import numbered_frames

_ARCHIVE = re.compile(r".*\.(zip|tar|tar\.gz|tgz|7z|rar)", re.IGNORECASE)
_CORRECTED = re.compile(r"(?<!un)corrected", re.IGNORECASE)
_TFRECORD = re.compile(r".*\.tfrecords?\b.*", re.IGNORECASE)


class Frames(NamedTuple):
    path: Path
    files: dict[int, str]


@dataclass
class Inventory:
    root: Path
    files: list[Path] = field(default_factory=list)
    """Everything but numbered pictures."""
    series: list[tuple[str, Frames]] = field(default_factory=list)
    """Numbered pictures, each series under what stands before its numbers, or else under its folder's name."""

    @classmethod
    def of(cls, root: Path) -> "Inventory":
        inventory = cls(root, [root] if root.is_file() else [])
        for folder, names in _walk(root):
            series = numbered_frames(names)
            pictures = {name for files in series.values() for name in files.values()}
            inventory.files += [folder / name for name in sorted(names) if name not in pictures]
            for prefix, files in series.items():
                name = prefix.rstrip("_- ") if re.search(r"\d", prefix) else folder.name
                inventory.series.append((name, Frames(folder, files)))
        return inventory

    def label_files(self, layout: Layout) -> dict[int, Path]:
        """The files of the kind that covers most operations, by operation."""
        kinds = (self._numbered(pattern, ((path.name, path) for path in self.files)) for pattern in layout.label_files)
        return {number: _the_one(paths) for number, paths in max(kinds, key=len).items()}

    def videos(self, layout: Layout) -> dict[int, Path]:
        named = ((path.stem, path) for path in self.files if path.suffix.lower() in SUFFIXES)
        return {number: _the_one(paths) for number, paths in self._numbered(layout.media, named).items()}

    def frames(self, layout: Layout, skip: Iterable[int] = ()) -> dict[int, Frames]:
        found: dict[int, dict[Path, Frames]] = defaultdict(dict)
        for name, frames in self.series:
            if (number := number_in(layout.media, name)) is not None:
                found[number][frames.path] = frames
        return {number: found[number][_the_one(list(found[number]))] for number in found.keys() - set(skip)}

    def lacks(self, what: str, layout: Layout, advice: str) -> AlfSurgError:
        """Say what is missing, and what to do about what lies there instead."""
        if archive := next((path for path in self.files if _ARCHIVE.fullmatch(path.name)), None):
            advice = f"{archive.name} is an archive that has not been opened: unpack it, and give that folder."
        if any(_TFRECORD.fullmatch(path.name) for path in self.files):
            advice = f"It holds TensorFlow records, which are not read: get the videos or the frames. {layout.source}"
        return AlfSurgError(f"{self.root}: holds no {what} of {layout.title} (expected: {layout.expected}). {advice}")

    @staticmethod
    def _numbered(pattern: str, named: Iterable[tuple[str, Path]]) -> dict[int, list[Path]]:
        found = defaultdict(list)
        for name, path in named:
            if (number := number_in(pattern, name)) is not None:
                found[number].append(path)
        return found


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Follow links, as these corpora's instructions have users make some, but enter no folder twice."""
    seen = set()
    for parent, folders, names in os.walk(root, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield Path(parent), [name for name in names if not name.startswith(".")]


def _the_one(paths: list[Path]) -> Path:
    """Of namesakes, the one from a corrected release. Any other choice would be a guess."""
    distinct = list({path.resolve(): path for path in paths}.values())
    best = [path for path in distinct if _CORRECTED.search(str(path))] or distinct
    if len(best) > 1:
        raise AlfSurgError(
            f"{best[0]} and {best[1]} are the same operation. Give a folder that holds only one of them."
        )
    return best[0]
