"""A folder of results, in which nobody's corrections are overwritten."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, FileError
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.write import EXPORTS, check_export, export
from alf_surg.report.page import REPORT_MARK, picture_times, write_report
from alf_surg.video.frames import frames_at

RECEIPTS = ".alf-surg/written-v1"
"""Holds an empty file for each result that was written, named by a hash of its text and its recording."""


class ResultFolder:
    """Writes `<video>.csv`, other exports and `<video>.html`. It replaces only what it wrote and nobody has edited."""

    def __init__(
        self, path: str | os.PathLike[str], formats: Sequence[str] = (), *, pictures: bool, overwrite: bool
    ) -> None:
        self.path, self.pictures, self.overwrite = Path(path), pictures, overwrite
        self.formats = ["csv", *map(check_export, [formats] if isinstance(formats, str) else formats)]
        if self.path.is_file():
            raise AlfSurgError(f"{self.path}: is a file, but results need a folder.")

    def claim(self, recording: Recording) -> None:
        """Refuse, before any work is done, if writing this recording's result would lose something."""
        for path in (*self._files(recording).values(), self._report(recording)):
            if path.is_file() and not self.overwrite and not self._is_ours(path, recording):
                raise FileError(
                    f"{path}: has been edited, or is not this recording's result. "
                    "Choose another --out, or replace it with --overwrite."
                )

    def write(self, timeline: Timeline, recording: Recording, made_by: str) -> None:
        self.claim(recording)
        for name, path in self._files(recording).items():
            text = export(timeline, name, recording)
            write_text(self._receipt(recording, text.encode()), "")
            write_text(path, text)
        frames = frames_at(recording, picture_times(timeline)) if self.pictures else None
        write_report(timeline, self._report(recording), pictures=frames, adapter=made_by)

    def _files(self, recording: Recording) -> dict[str, Path]:
        """The formats asked for, and any that an earlier run wrote, which would otherwise go stale."""
        files = {name: self.path / f"{recording.name}{suffix}" for name, suffix in EXPORTS.items()}
        return {
            name: path
            for name, path in files.items()
            if name in self.formats or (path.is_file() and self._is_ours(path, recording))
        }

    def _report(self, recording: Recording) -> Path:
        return self.path / f"{recording.name}.html"

    def _is_ours(self, path: Path, recording: Recording) -> bool:
        content = path.read_bytes()
        return content.startswith(REPORT_MARK) or self._receipt(recording, content).exists()

    def _receipt(self, recording: Recording, content: bytes) -> Path:
        return self.path / RECEIPTS / hashlib.sha256(recording.fingerprint.encode() + content).hexdigest()[:32]
