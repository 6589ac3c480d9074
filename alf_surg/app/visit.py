"""One person's files and work, kept apart from everyone else's and deleted together."""

import os
import re
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from alf_surg.app.draft import Draft
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline


@dataclass
class Visit:
    folder: Path
    draft: Draft
    secret: str = field(default_factory=secrets.token_urlsafe)
    """Part of the address of every video and download. Only this visitor's page knows it."""
    recording: Recording | None = None
    """With `timeline` and `made_by`, what Recognise shows."""
    timeline: Timeline | None = None
    made_by: str = ""
    shared: list[str] = field(default_factory=list)
    uploads: set[Path] = field(default_factory=set)
    last_seen: float = field(default_factory=time.monotonic)
    stop: threading.Event = field(default_factory=threading.Event)
    editing: threading.Lock = field(default_factory=threading.Lock)
    closed: bool = False

    @property
    def recordings(self) -> list[Recording]:
        return [*self.draft.recordings.values(), *filter(None, [self.recording])]

    def touch(self) -> None:
        self.last_seen = time.monotonic()

    def adopt(self, *uploads: str) -> list[Path]:
        """Link uploads into this visit. Gradio keeps equal uploads as one file, so others may link to them too."""
        folder = Path(tempfile.mkdtemp(dir=self.folder, prefix="upload-"))
        self.uploads.update(map(Path, uploads))
        for upload in map(Path, uploads):
            try:
                os.link(upload, folder / upload.name)
            except FileExistsError:
                raise AlfSurgError(f"{upload.name}: two uploads have this name. Rename one of them.") from None
            except OSError:
                raise AlfSurgError(f"{upload.name}: the upload is no longer here. Upload it again.") from None
        return [folder / Path(upload).name for upload in uploads]

    def tidy(self) -> None:
        """Delete the uploads that no recording uses any more; once the visit is closed, everything."""
        in_use = {part.path for recording in self.recordings for part in recording.parts}
        for file in set(self.folder.glob("upload-*/*")) - in_use:
            file.unlink(missing_ok=True)
        if self.closed:
            shutil.rmtree(self.folder, ignore_errors=True)
        for upload in list(self.uploads):
            with suppress(FileNotFoundError):
                if upload.stat().st_nlink == 1:
                    upload.unlink()

    def without_paths(self, message: str) -> str:
        """A message that calls an upload by its name alone."""
        return re.sub(rf"{re.escape(str(self.folder))}.upload-\w+.", "", message)


class Visits:
    """The open visits, by a key that the visitor's browser or client chose."""

    def __init__(self, folder: Path, new_draft: Callable[[], Draft]) -> None:
        self._folder, self._new_draft = folder, new_draft
        self._open: dict[str, Visit] = {}
        self._lock = threading.Lock()

    def get(self, key: str) -> Visit:
        with self._lock:
            if key not in self._open:
                self._open[key] = Visit(Path(tempfile.mkdtemp(dir=self._folder, prefix="visit-")), self._new_draft())
            self._open[key].touch()
            return self._open[key]

    def by_secret(self, secret: str) -> Visit | None:
        with self._lock:
            return {visit.secret: visit for visit in self._open.values()}.get(secret)

    def close(self, key: str) -> None:
        with self._lock:
            visit = self._open.pop(key, None)
        if visit:
            visit.closed = True
            visit.tidy()

    def close_idle(self, seconds: float) -> None:
        for key, visit in list(self._open.items()):
            if time.monotonic() - visit.last_seen >= seconds:
                self.close(key)
