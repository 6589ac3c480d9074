"""The one way to tell a file that alf-surg wrote from one that somebody has made or edited."""

import hashlib
from pathlib import Path

from alf_surg.core.atomic import write_text

STORE = ".alf-surg"
"""The folder inside a study that holds all but its results and tables."""
PAGE_MARK = b"<!doctype html>\n<!-- alf-surg "


class Receipts:
    """For one of a study's files: an empty file named by the hash of what it may hold without having been edited.

    A receipt is made before its text is written and the old one goes after, so a run that is killed leaves a file
    that is ours either way. Pages say themselves that they are ours.
    """

    def __init__(self, study: Path, name: str) -> None:
        self._folder = study / STORE / "written" / name

    def is_ours(self, content: bytes) -> bool:
        return content.startswith(PAGE_MARK) or self._receipt(content).exists()

    def add(self, content: bytes) -> None:
        if not self.is_ours(content):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._receipt(content).touch()

    def keep_only(self, content: bytes) -> None:
        """Whoever brings an earlier text back from now on has edited the file."""
        self.add(content)
        for receipt in set(self._folder.glob("*")) - {self._receipt(content)}:
            receipt.unlink()

    def write(self, path: Path, text: str) -> None:
        if content_of(path) != (content := text.encode()):
            self.add(content)
            write_text(path, text)
        self.keep_only(content)

    def _receipt(self, content: bytes) -> Path:
        return self._folder / hashlib.sha256(content).hexdigest()[:32]


def written_in_format_1(study: Path, fingerprint: str, table: Path) -> bool:
    """Whether that format's receipts show a result to be this recording's, and unedited."""
    receipt = hashlib.sha256(fingerprint.encode() + content_of(table)).hexdigest()[:32]
    return (study / STORE / "written-v1" / receipt).exists()


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
