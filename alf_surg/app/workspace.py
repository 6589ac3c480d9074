"""A study that is open in the app. All that a person made is on disk; memory holds only jobs and what is loaded."""

import hashlib
import re
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from alf_surg import AlfSurgForPhaseRecognition, Embedder, Recording, Segment
from alf_surg.api.adapter import load_adapter
from alf_surg.app.host import Host
from alf_surg.app.jobs import Job
from alf_surg.app.messages import collected_notes, for_the_page
from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, FileError
from alf_surg.core.progress import Progress
from alf_surg.study.case import Case
from alf_surg.study.pages import Report, write_pages
from alf_surg.study.study import Study
from alf_surg.video.find import find_recordings

FITTED, UPLOADED = "Fitted on this study", "The uploaded adapter"
JOBS_KEPT = 20


class Settings(BaseModel):
    """`app.json`. What is left empty has its default."""

    format_version: Literal[1] = 1
    adapter: str = ""
    backbone: str = ""
    fps: float | None = None
    site: str = ""
    online: bool = False
    reviewed: dict[str, float] = {}
    """The cases whose review came to an end, each with the seconds that had been checked by then."""


class Workspace:
    def __init__(self, host: Host, folder: Path, sample: bool) -> None:
        self.host, self.sample, self.study = host, sample, Study(folder)
        self.folder = self.study.store / "app"
        self.folder.mkdir(0o700, exist_ok=True)
        self.uploads = self.folder / "uploads"
        self.own_adapters = {FITTED: self.folder / "adapter", UPLOADED: self.folder / "uploaded.zip"}
        # A Space's folder can be deleted and made again, and the page must be able to tell.
        self.id = secrets.token_hex(8) if host.space else hashlib.sha256(bytes(folder)).hexdigest()[:16]
        self.jobs: list[Job] = []
        self.suggestions: list[tuple[str, Segment]] = []
        self.reviews: dict[str, Any] = {}
        self.last_seen = time.monotonic()
        self.written = self.revision
        """The revision that the study's page and tables show."""

    @property
    def settings(self) -> Settings:
        file = self.folder / "app.json"
        try:
            return Settings.model_validate_json(file.read_bytes()) if file.exists() else Settings()
        except ValidationError:
            raise AlfSurgError(
                f"{file}: is damaged, or from a newer alf-surg. It holds no labels: delete it."
            ) from None

    def configure(self, **changes: Any) -> None:
        with self.study.locked():
            write_text(self.folder / "app.json", self.settings.model_copy(update=changes).model_dump_json(indent=1))

    @property
    def revision(self) -> str:
        """Changes when the study does, whoever changed it, and when a job begins or ends."""
        files = [self.study.store / "history.jsonl", self.study.store / "groups.json", self.folder]
        times = [file.stat().st_mtime_ns for file in files if file.exists()]
        return str(hash((self.id, *times, *((job.id, job.over.is_set()) for job in self.jobs))))

    def write_pages(self) -> Report:
        """Bring the study's page and tables up to date. A mark rewrites only its own recording's files."""
        revision, report = self.revision, write_pages(self.study)
        self.written = revision
        return report

    def adapter(self, name: str = "") -> AlfSurgForPhaseRecognition:
        """By default the one that is chosen. It is read afresh, as the command line may have fitted it again."""
        if not (name := name or self.settings.adapter):
            raise AlfSurgError("There is no adapter yet. Choose one under “Adapter”, or fit one on your labels.")
        return load_adapter(self.own_adapters[name]) if name in self.own_adapters else self.host.adapter(name)

    def choose(self, name: str) -> AlfSurgForPhaseRecognition:
        """Use an adapter from now on. One that cannot be loaded changes nothing."""
        model = self.adapter(name)
        if self.study.procedure is None:
            self.study.learn_phases(model.config.get_procedure())
        self.configure(adapter=name)
        self.reviews = {}
        return model

    def keep_fitted(self, model: AlfSurgForPhaseRecognition) -> None:
        with collected_notes():  # that it replaces the last one is no news
            model.save_pretrained(self.own_adapters[FITTED])
        self.choose(FITTED)

    def embedder(self, model: AlfSurgForPhaseRecognition | None = None) -> Embedder:
        """An adapter's backbone, or else the one to fit with."""
        if self.sample and model is None:
            return self.host.demo.embedder
        typed = self.settings.backbone
        if model and typed and not model.config.pin.on_hub:  # a local backbone may have moved
            embedder = self.host.embedder(typed, self.folder)
            if embedder.pin.revision == model.config.pin.revision:
                return embedder
        return self.host.embedder(model.config.pin if model else typed or self.host.backbones[0], self.folder)

    def start(self, title: str, work: Callable[[Progress], str], *, queued: bool = True) -> dict[str, str]:
        """Start a job, unless the same one is under way, and return the reply to the page."""
        with self.study.locked():
            if any(job.title == title and not job.over.is_set() and not job.stopping for job in self.jobs):
                return {"message": f"{title}: already under way."}
            job = Job(title, work)
            self.host.queue.submit(job) if queued else job.run_aside()
            forgotten = [each for each in self.jobs[:-JOBS_KEPT] if each.over.is_set()]
            self.jobs = [each for each in (*self.jobs, job) if each not in forgotten]
        return {"job": job.id}

    def upload(self, name: str) -> Path:
        """An uploaded file, by the name that the page was given for it."""
        if not re.fullmatch(r"\d+/[^/\\]+", name) or not (self.uploads / name).is_file():
            raise AlfSurgError("That upload is no longer here. Upload it again.")
        return self.uploads / name

    def begin(self, adapter: str | None, backbone: str | None) -> None:
        """Take the command line's choices, and delete the uploads that no recording of the study uses any more."""
        if adapter:
            self.choose(_anywhere(adapter))
        if backbone:
            self.configure(backbone=_anywhere(backbone))
        cases = self.study.cases()
        used = {part.path.parts[-2:] for case in cases if case.recording for part in case.recording.parts}
        for file in list(self.uploads.glob("*/*")):
            if file.parts[-2:] not in used:
                file.unlink()
        if any(map(is_missing, cases)):  # uploads move with their study
            self.study.add(find_recordings(list(self.uploads.glob("*/*")), on_error=lambda error: None))

    def plain(self, message: str) -> str:
        """A message in the page's words, which calls an upload by its name alone."""
        return for_the_page(re.sub(rf"{re.escape(str(self.folder))}.(uploads.\d+.)?", "", message))

    def stop(self) -> None:
        for job in self.jobs:
            job.stop()


class Workspaces:
    """The studies that are open: one and the sample on the user's machine, and as many for each visitor of a Space."""

    def __init__(self, host: Host) -> None:
        self.host, self._lock = host, threading.Lock()
        self.open: dict[Path, Workspace] = {}

    def get(self, visitor: str = "", sample: bool = False) -> Workspace:
        folder = self.host.folder(visitor, sample)
        with self._lock:
            if folder not in self.open:
                self.open[folder] = Workspace(self.host, folder, sample)
            self.open[folder].last_seen = time.monotonic()
            return self.open[folder]

    def discard(self, workspace: Workspace) -> None:
        """Delete a study. Only the sample and a Space's are ever deleted."""
        if not (workspace.sample or self.host.space):
            raise AlfSurgError("The app deletes no study of yours.")
        workspace.stop()
        for job in workspace.jobs:
            job.over.wait()
        with self._lock:
            self.open.pop(workspace.study.folder, None)
            shutil.rmtree(workspace.study.folder, ignore_errors=True)

    def discard_idle(self, seconds: float) -> None:
        for workspace in list(self.open.values()):
            if time.monotonic() - workspace.last_seen > seconds:
                self.discard(workspace)

    def write_pages(self) -> None:
        for workspace in list(self.open.values()):
            with suppress(AlfSurgError), collected_notes():  # Compare shows these, when it is opened
                if workspace.written != workspace.revision and workspace.study.cases():
                    workspace.write_pages()

    def close(self) -> None:
        for workspace in list(self.open.values()):
            workspace.stop()
        self.host.queue.close()
        self.write_pages()


def _anywhere(name: str) -> str:
    """A path or a Hub id, in a form that means the same when the app is next started from another folder."""
    return str(Path(name).absolute()) if Path(name).exists() else name


def recording_of(case: Case) -> Recording:
    if is_missing(case):
        raise FileError(f"{case.name}: its video is not where it was. Add it again, and it keeps its labels.")
    assert case.recording
    return case.recording


def is_missing(case: Case) -> bool:
    return case.recording is None or not all(part.path.exists() for part in case.recording.parts)
