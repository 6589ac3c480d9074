"""The one way to tell a file that alf-surg wrote from one that somebody has made or edited."""

import hashlib
from pathlib import Path

from alf_surg.core.atomic import write_text

STORE = ".alf-surg"
"""The folder inside a study that holds all but its results and tables."""
PAGE_MARK = b"<!doctype html>\n<!-- alf-surg "


class Receipts:
    """An empty file for each text in the study that is ours, named by a hash of the text and of whose it is.

    A receipt is made before its text is written, so a run that is killed never leaves a file that seems edited.
    """

    def __init__(self, study: Path) -> None:
        self._folder = study / STORE / "written-v1"

    def is_ours(self, content: bytes, owner: str = "") -> bool:
        return content.startswith(PAGE_MARK) or self._receipt(content, owner).exists()

    def claim(self, content: bytes, owner: str = "") -> None:
        """Allow this text to be replaced."""
        if not self.is_ours(content, owner):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._receipt(content, owner).touch()

    def revoke(self, content: bytes, owner: str = "") -> None:
        """Whoever brings this text back from now on has edited the file."""
        self._receipt(content, owner).unlink(missing_ok=True)

    def write(self, path: Path, text: str, owner: str = "") -> None:
        self.claim(content := text.encode(), owner)
        if (before := content_of(path)) != content:
            write_text(path, text)
            self.revoke(before, owner)

    def _receipt(self, content: bytes, owner: str) -> Path:
        return self._folder / hashlib.sha256(owner.encode() + content).hexdigest()[:32]


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
