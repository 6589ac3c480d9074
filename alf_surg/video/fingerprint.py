"""Hashes that tell recordings apart by their content, in a time that does not grow with their size."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

HASHED_BYTES = 2**24
BLOCKS = 128


def file_fingerprint(path: Path) -> str:
    """Hashes all of a file of up to 16 MB. Of a larger one: its size, and 16 MB spread evenly from start to end."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        if size <= HASHED_BYTES:
            digest.update(file.read())
        else:
            length = HASHED_BYTES // BLOCKS
            for block in range(BLOCKS):
                file.seek((size - length) * block // (BLOCKS - 1))
                digest.update(file.read(length))
    return digest.hexdigest()[:32]


def joint_fingerprint(facts: Iterable[object]) -> str:
    """One hash of several, or of any other facts, in their order."""
    return hashlib.sha256("\0".join(map(str, facts)).encode()).hexdigest()[:32]
