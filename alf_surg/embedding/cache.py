"""The embedding cache: small files that are written whole, never changed, and named after their own checksum.

    embeddings-v3/frames/<recording's fingerprint>/<features and precision>/<hash of every byte>/...
    embeddings-v3/surveys/<recording's fingerprint>/<how its files stand on the disk>/...
    embeddings-v3/texts/<backbone>/...
    embeddings-v3/trials/<backbone and precision>/...

So any number of processes may write at once without locks, a kill loses only what was not yet written, and a file
that does not match its name is thrown away and made again. It holds no names of recordings.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
import xxhash
from safetensors.numpy import load, save

from alf_surg.core.atomic import atomic_path
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.features import FeatureSpec
from alf_surg.core.pin import BackbonePin

FORMAT_VERSION = 3
"""Goes up whenever the layout, the crop or the arithmetic changes an embedding."""

Shard = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Entry:
    """A folder of shards, each some rows of one table."""

    root: Path
    folder: Path

    def read(self) -> Iterator[Shard]:
        """Every sound shard. A damaged one is removed."""
        for path in sorted(self.folder.glob("*.safetensors")):
            with suppress(OSError):  # cleared by someone else just now, or unreadable: either way it is made again
                content = path.read_bytes()
                if _checksum(content) == path.stem:
                    yield load(content)
                else:
                    path.unlink()

    def add(self, shard: Shard) -> None:
        content = save(dict(shard))
        try:
            _make_private(self.folder, self.root)
            with atomic_path(self.folder / f"{_checksum(content)}.safetensors") as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(content)
        except (OSError, AlfSurgError) as error:
            cause = getattr(error.__cause__ or error, "strerror", error)
            raise AlfSurgError(
                f"{self.root.parent}: the embedding cache could not be written: {cause}. What is in it is kept. "
                "Make room, or point ALF_SURG_CACHE at another folder, and run this again."
            ) from error


class Holding(NamedTuple):
    """What the cache holds of one recording for one backbone."""

    fingerprint: str
    backbone: str
    size: int
    """In bytes."""


class Cache:
    """The cache in a folder: the one given, or `ALF_SURG_CACHE`, or the user's cache folder."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = folder or os.environ.get("ALF_SURG_CACHE") or platformdirs.user_cache_path("alf-surg")
        self.folder = Path(chosen).expanduser().absolute()
        self._root = self.folder / f"embeddings-v{FORMAT_VERSION}"

    def frames(self, fingerprint: str, digest: str, features: FeatureSpec, precision: str) -> Entry:
        return Entry(self._root, self._root / "frames" / fingerprint / f"{_label(features)}.{precision}" / digest)

    def survey(self, fingerprint: str, stamp: str) -> Entry:
        return Entry(self._root, self._root / "surveys" / fingerprint / stamp)

    def surveys(self, fingerprint: str) -> list[Shard]:
        """Of every copy of a recording that has been seen."""
        folders = sorted((self._root / "surveys" / fingerprint).glob("*"))
        return [shard for folder in folders for shard in Entry(self._root, folder).read()]

    def pictures(self, fingerprint: str, name: str) -> Entry:
        """Small frames that `pretrain` has decoded. They are listed and removed with the recording's embeddings."""
        return Entry(self._root, self._root / "frames" / fingerprint / name)

    def texts(self, pin: BackbonePin) -> Entry:
        return Entry(self._root, self._root / "texts" / _label(pin))

    def trial(self, pin: BackbonePin, precision: str) -> Entry:
        return Entry(self._root, self._root / "trials" / f"{_label(pin)}.{precision}")

    def checkpoint(self, key: str) -> Path:
        """Where a run of `fit --adapt` keeps its state until it ends."""
        _make_private(self._root / "adapting", self._root)
        return self._root / "adapting" / f"{key}.safetensors"

    def holdings(self) -> list[Holding]:
        return [
            Holding(entry.parent.name, entry.name, sum(shard.stat().st_size for shard in entry.rglob("*.safetensors")))
            for entry in sorted(self._root.glob("frames/*/*"))
        ]

    def forget(self, fingerprint: str) -> None:
        """Remove one recording's embeddings, for every backbone and of any format."""
        for folder in self.folder.glob(f"embeddings-v*/*/{fingerprint}"):
            _remove(folder)

    def clear(self) -> None:
        """Remove all embeddings, of any format, and nothing else that the folder may hold."""
        for root in self.folder.glob("embeddings-v*"):
            if re.fullmatch(r"embeddings-v\d+", root.name):
                _remove(root)


def _make_private(folder: Path, root: Path) -> None:
    for step in (*reversed(folder.parents), folder):
        if step.is_relative_to(root.parent):
            step.mkdir(mode=0o700, parents=True, exist_ok=True)


def _label(key: BackbonePin | FeatureSpec) -> str:
    return re.sub(r"[^\w.@=,-]", "--", str(key).replace(" ", ","))


def _checksum(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def _remove(folder: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)
    except OSError as error:
        raise AlfSurgError(f"{folder}: could not be removed: {error.strerror}.") from error
