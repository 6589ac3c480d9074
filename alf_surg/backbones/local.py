"""Backbones on the user's disk. An adapter holds only their hash; this machine remembers where each hash lies."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, warn


def data_folder() -> Path:
    """Where converted backbones and the places of local ones are kept. `ALF_SURG_HOME` moves it."""
    return Path(os.environ.get("ALF_SURG_HOME") or platformdirs.user_data_path("alf-surg")).expanduser()


def content_hash(files: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def remembered_hash(place: Path, files: Sequence[Path], compute: Callable[[], str]) -> str:
    """The hash of the backbone at a place, computed only if its files have changed, and noted for `places_of`."""
    place = place.resolve()
    stamp = [[file.name, (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns] for file in files]
    name = hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
    for note in _notes().glob(f"*-{name}.json"):
        if (known := _read(note)).get("stamp") == stamp:
            return known["hash"]
    revision = compute()
    fields = {"format_version": 1, "hash": revision, "place": str(place), "stamp": stamp}
    try:
        write_text(_notes() / f"{revision[-16:]}-{name}.json", json.dumps(fields))
    except AlfSurgError as error:
        warn(f"{error} So {place} is not remembered, and has to be given as the backbone each time.")
    return revision


def places_of(revision: str) -> list[Path]:
    """Where a backbone with this hash has been seen."""
    notes = map(_read, sorted(_notes().glob("*.json")))
    return [Path(note["place"]) for note in notes if note.get("hash") == revision]


def _notes() -> Path:
    return data_folder() / "places"


def _read(note: Path) -> dict:
    with suppress(OSError, ValueError):
        return json.loads(note.read_bytes())
    return {}
