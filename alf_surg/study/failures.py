"""What went wrong, kept until it goes right, so that every later table can name it."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from alf_surg.core.atomic import write_text
from alf_surg.study.ownership import content_of
from alf_surg.video.names import Place, unique_names


class Failures:
    """Messages by a recording's id, or by the absolute path of a file that never became one of the study's."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> dict[str, str]:
        return json.loads(content_of(self._path) or "{}")

    def note(self, messages: Mapping[str, str]) -> None:
        """An empty message takes the earlier one away."""
        before = self.read()
        if (after := {key: message for key, message in {**before, **messages}.items() if message}) != before:
            write_text(self._path, json.dumps(after, indent=1))

    def of_files(self, taken: Collection[str]) -> dict[str, str]:
        """By names that are not `taken`. A file that has since been deleted is forgotten."""
        failed = {Path(key): text for key, text in self.read().items() if os.sep in key and os.path.lexists(key)}
        names = unique_names([Place.of_file(path) for path in failed])
        return {
            _printable(str(path) if name in taken else name): _printable(message)
            for name, (path, message) in zip(names, failed.items(), strict=True)
        }


def _printable(text: str) -> str:
    """A file's name need not be Unicode."""
    return text.encode(errors="replace").decode()
