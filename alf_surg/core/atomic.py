"""Writes that happen whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alf_surg.core.errors import AlfSurgError, FileError

DRAFT_PREFIX = ".writing-"
_WHOLE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@contextmanager
def atomic_path(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path to make a file or a folder at; it becomes `target` if the block ends without error.

    A folder that lands on an existing one replaces its namesakes there, each whole, and leaves the other files.
    """
    target = Path(target).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=DRAFT_PREFIX) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            _move(draft, target)
    except OSError as error:
        kind = AlfSurgError if error.errno in _WHOLE_DISK else FileError
        raise kind(f"{target}: could not be written: {error.strerror or error}.") from error


def write_text(target: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically, with its line endings as they are."""
    with atomic_path(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def _move(draft: Path, target: Path) -> None:
    if draft.is_dir() and target.is_dir():
        for child in sorted(draft.iterdir()):
            _move(child, target / child.name)
    else:
        draft.replace(target)
