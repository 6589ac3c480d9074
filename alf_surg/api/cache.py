"""Seeing and clearing what the embedding cache holds."""

from pathlib import Path
from typing import NamedTuple

from alf_surg.embedding.cache import Cache
from alf_surg.video.find import Videos, find_recordings


class Cached(NamedTuple):
    recording: str
    """Its name if it was asked for, and otherwise its fingerprint: the cache itself knows no names."""
    backbone: str
    size: int
    """In bytes."""


class Contents(NamedTuple):
    folder: Path
    entries: list[Cached]


def cache(videos: Videos | None = None, *, clear: bool = False) -> Contents:
    """What the cache holds, of these recordings or of all. With `clear`, what it held until now."""
    store = Cache()
    holdings = store.holdings()
    if videos is None:
        names = {holding.fingerprint: holding.fingerprint for holding in holdings}
    else:
        names = {recording.fingerprint: recording.name for recording in find_recordings(videos)}
    if clear and videos is None:
        store.clear()
    elif clear:
        for fingerprint in names:
            store.forget(fingerprint)
    entries = [Cached(names[one.fingerprint], one.backbone, one.size) for one in holdings if one.fingerprint in names]
    return Contents(store.folder, entries)
