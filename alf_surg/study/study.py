"""The study: every change is made under one lock, is on disk at once, and starts by taking in edits made by hand."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from natsort import natsorted

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, FileError
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import NOT_SURGERY, Timeline, clock
from alf_surg.labels.write import EXPORTS
from alf_surg.report.html import confidence_curve
from alf_surg.study import edits, naming, phases
from alf_surg.study.case import Case, aliases_of, same_phase
from alf_surg.study.case_files import CaseFiles
from alf_surg.study.history import Change, History, Member
from alf_surg.study.ownership import STORE, Receipts, content_of
from alf_surg.study.released import stray_results
from alf_surg.study.result import Result
from alf_surg.study.spans import Span, as_timeline, paint, spans_of, under

Stroke = tuple[float, float, str | None]


def is_study(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path, STORE).is_dir()


class Study:
    """A folder of recordings' labels and results. Any number of threads and processes may use it at once.

    A recording is addressed by its `Case.id` or by its name.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder, self.store = Path(folder), Path(folder, STORE)
        if self.folder.is_file():
            raise AlfSurgError(f"{self.folder}: is a file, but results need a folder.")
        self.receipts = Receipts(self.folder)
        self._history = History(self.store / "history.jsonl")
        self._threads, self._processes = threading.RLock(), FileLock(self.store / "lock")
        self._cases: dict[str, tuple[object, Case]] = {}
        self._procedure_file: object = None
        with self.locked():
            self._adopt_results()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep everyone else out, so that several calls are as one."""
        try:
            with self._threads, self._processes.acquire(poll_interval=0.005):
                if self._processes.lock_counter == 1:
                    self._history.refresh()
                    self._sync_procedure()
                yield
        except OSError as error:
            raise AlfSurgError(f"{error.filename or self.folder}: could not be used: {error.strerror}.") from error

    # Recordings

    def cases(self) -> list[Case]:
        """Every recording, by name."""
        with self.locked():
            ids = [id for id in self._history.members if not self._history.removal(id)]
            return natsorted(self._with_failures(map(self._sync, ids)), key=lambda case: case.name)

    def case(self, key: str) -> Case:
        with self.locked():
            return self._with_failures([self._sync(self._id(key))])[0]

    def add(self, recordings: Sequence[Recording]) -> list[Case]:
        """Each recording's case. One that the study knows by its content keeps its labels, wherever it lies now."""
        with self.locked():
            members = self._history.members
            ids = naming.identify(recordings, members)
            settled = naming.settle(list(zip(ids, recordings, strict=True)), members)
            moved = {
                id: new for id, new in settled.items() if id not in members or new.to_dict() != members[id].to_dict()
            }
            for id in moved.keys() & members.keys():
                if moved[id].name != members[id].name and not self._history.removal(id):
                    self._withdraw(id)
            if moved:
                self._history.append({"recordings": {id: member.to_dict() for id, member in moved.items()}})
            for removal in filter(None, map(self._history.removal, settled)):
                self._history.append({"undo": removal.number})
            return self._with_failures(map(self._sync, ids))

    def remove(self, key: str) -> Change:
        """Take a recording out of the study. Its labels and result come back if it does."""
        with self.locked():
            id = self._id(key)
            self._withdraw(id)
            return self._record(f"Removed {self._history.members[id].name}", removed=id)

    def files(self, id: str) -> CaseFiles:
        return CaseFiles(self.folder, id, self._history.members[id])

    # Labels

    def mark(self, key: str, start: float, end: float, phase: str | None) -> Change | None:
        """Label a stretch with a phase or `NOT_SURGERY`, or with None take its labels away."""
        return self.label({key: [(start, end, phase)]}, f"{phase or 'No label'}, {clock(start)} to {clock(end)}")

    def relabel(self, key: str, labels: Timeline, what: str) -> Change | None:
        """Replace all of a recording's labels."""
        with self.locked():
            erased = [span._replace(phase=None) for span in spans_of(self.case(key).labels)]
            return self.label({key: [*erased, *spans_of(labels)]}, what)

    def label(self, strokes: Mapping[str, Iterable[Stroke]], what: str) -> Change | None:
        """Make any number of marks on any recordings, as one step. Returns None if they change nothing."""
        with self.locked():
            cases = {key: self._sync(self._id(key)) for key in strokes}
            checked = {case.id: [self._checked(case, *each) for each in strokes[key]] for key, case in cases.items()}
            change = self._paint(checked, what)
            for id in checked:
                self._sync(id)
            return change

    def undo(self, key: str | None = None) -> Change | None:
        """Take back the latest change of one recording, or of the whole study."""
        return self._step("undo", key)

    def redo(self, key: str | None = None) -> Change | None:
        return self._step("redo", key)

    def pending(self, key: str | None = None) -> tuple[Change | None, Change | None]:
        """What `undo` and `redo` would do."""
        with self.locked():
            id = None if key is None else self._sync(self._id(key)).id
            return self._history.to_undo(id), self._history.to_redo(id)

    def history(self, key: str | None = None) -> list[Change]:
        with self.locked():
            return self._history.of(None if key is None else self._id(key))

    # The procedure

    @property
    def procedure(self) -> Procedure | None:
        with self.locked():
            return self._history.procedure

    def set_procedure(
        self, procedure: Procedure, renamed: Mapping[str, str | None] | None = None, what: str = "Changed the phases"
    ) -> Change | None:
        """Labels follow `renamed`, or else their phase's name or alias. None that would be left behind is dropped."""
        with self.locked():
            labeled = {row.phase for case in self.cases() for row in case.labels}
            change = self._set_procedure(procedure, renamed or {}, labeled, what)
            self._sync_procedure()
            self.cases()
            return change

    def rename_phase(self, old: str, new: str) -> Change | None:
        """Rename a phase, or merge it into one that is called so already."""
        with self.locked():
            procedure, renamed = phases.rename(self.procedure, old, new)
            return self.set_procedure(procedure, renamed, f"Renamed {old} to {new}")

    def remove_phase(self, name: str) -> Change | None:
        with self.locked():
            procedure, renamed = phases.remove(self.procedure, name)
            return self.set_procedure(procedure, renamed, f"Removed the phase {name}")

    def learn_phases(self, procedure: Procedure) -> None:
        """Take an adapter's procedure, or add those of its phases that the study has never had."""
        with self.locked():
            if (own := self._history.procedure) is None:
                self._history.append({"procedure": procedure.to_dict()})
                return self._sync_procedure()
            gone = {name for change in self.history() if change.undone is None for name in change.renamed}
            if (extended := phases.extend(own, procedure, gone)) != own:
                self.set_procedure(extended, what="Added the adapter's phases")
            return None

    # Results

    def save_result(self, key: str, timeline: Timeline, adapter: str, exports: Sequence[str] = ()) -> Case:
        """Keep what a model said. `exports` are formats that follow the recording's CSV from now on."""
        with self.locked():
            case, procedure = self._sync(self._id(key)), self._history.procedure
            result = Result.of(timeline, adapter, confidence_curve(timeline, case.duration), case.result)
            result = result.renamed(lambda phase: same_phase(phase, {}, procedure) or phase)
            files = self.files(case.id)
            replace(result, aliases=case.aliases).save(files.result)
            files.keep_exports(list(exports))
            self.fail(case.id, "")
            return self.case(case.id)

    def fail(self, key: str, message: str) -> None:
        """Note why a recording, given by its id or by the path of a file that cannot be read, has no result."""
        with self.locked():
            if (failures := self.failures()).get(key, "") != message:
                kept = {key: message for key, message in (failures | {key: message}).items() if message}
                write_text(self.store / "failures.json", json.dumps(kept, indent=1))

    def failures(self) -> dict[str, str]:
        return json.loads(content_of(self.store / "failures.json") or "{}")

    def _with_failures(self, cases: Iterable[Case]) -> list[Case]:
        failed = self.failures()
        return [replace(case, problem=case.problem or failed[case.id]) if case.id in failed else case for case in cases]

    def _id(self, key: str) -> str:
        members = self._history.members
        id = key if key in members else next((id for id, member in members.items() if member.name == key), None)
        if id is None or self._history.removal(id):
            raise AlfSurgError(f"{members[id].name if id else key}: is not a recording of this study.")
        return id

    def _checked(self, case: Case, start: float, end: float, phase: str | None) -> Span:
        procedure = self._history.procedure
        if phase and phase != NOT_SURGERY and procedure and not procedure.find(phase):
            raise AlfSurgError(f"{phase!r} is not a phase of this study. Did you mean {procedure.nearest(phase)!r}?")
        span = Span(round(start, 6), round(min(end, case.recording.duration) if case.recording else end, 6), phase)
        if not 0 <= span.start < span.end < float("inf"):
            raise AlfSurgError(f"{case.name}: has no stretch from {start:g} s to {end:g} s.")
        return span._replace(phase=same_phase(phase, {}, procedure) or phase) if phase else span

    def _paint(self, strokes: dict[str, list[Span]], what: str) -> Change | None:
        before = {id: self._labels(id) for id in strokes}
        after = {id: paint(labels, strokes[id]) for id, labels in before.items()}
        if not (changed := [id for id in strokes if after[id] != before[id]]):
            return None
        replaced = [
            Span(new.start, new.end, old.phase)
            for id in changed
            for old in before[id]
            for stroke in strokes[id]
            for new in under([stroke], old.start, old.end)
            if new.phase != old.phase
        ]
        return replace(self._record(what, labels={id: strokes[id] for id in changed}), replaced=replaced)

    def _record(self, what: str, **fields: Any) -> Change:
        self._history.append({"what": what, **fields})
        return self._history.changes[self._history.lines]

    def _step(self, direction: str, key: str | None) -> Change | None:
        with self.locked():
            if key is None:
                self.cases()
            if change := self.pending(key)[direction == "redo"]:
                if change.removed and direction == "redo":
                    self._withdraw(change.removed)
                self._history.append({direction: change.number})
                self._sync_procedure()
                for id in change.ids or list(self._history.members):
                    if not self._history.removal(id):
                        self._sync(id)
            return change

    def _withdraw(self, id: str) -> None:
        """Remove a recording's files, after taking in what was edited in them."""
        if problem := self._sync(id).problem:
            raise FileError(problem)
        self.files(id).delete()

    def _labels(self, id: str) -> list[Span]:
        procedure = self._history.procedure
        labels = self._history.labels(id)
        return [each._replace(phase=same_phase(each.phase or "", {}, procedure) or each.phase) for each in labels]

    def _sync(self, id: str) -> Case:
        """A recording as it stands, with its files and its history in agreement."""
        files = self.files(id)
        stamp, case = self._cases.get(id, (None, None))
        if case and stamp == (self._history.revision(id), files.stamp()):
            return case
        case = self._assemble(id, files)
        try:
            for path in map(files.path, files.formats()):
                if not files.is_ours(path):
                    strokes = edits.strokes_in(path, case, files.shown(), self._history.procedure)
                    self._paint({id: strokes}, f"Edited {path.name}")
                    files.set_aside(path)
                    case = self._assemble(id, files)
            if not case.problem:
                files.write(case)
        except AlfSurgError as error:
            return replace(case, problem=str(error))
        self._cases[id] = (self._history.revision(id), files.stamp()), case
        return case

    def _assemble(self, id: str, files: CaseFiles) -> Case:
        (name, recording), procedure, labels = self._history.members[id], self._history.procedure, self._labels(id)
        said = replace(as_timeline(name, labels), phases=procedure.names if procedure else ())
        case = Case(id, name, recording, said, said, None, aliases_of(procedure))
        try:
            stored = files.load()
        except FileError as error:
            return replace(case, problem=str(error))
        if stored is None:
            return case
        result = stored.renamed(lambda phase: same_phase(phase, stored.aliases, procedure) or phase)
        return replace(case, result=result, timeline=result.with_labels(name, labels))

    def _set_procedure(
        self, procedure: Procedure, renamed: Mapping[str, str | None], labeled: set[str], what: str
    ) -> Change | None:
        procedure, renamed = phases.follow(self._history.procedure, procedure, renamed, labeled)
        if procedure == self._history.procedure and not renamed:
            return None
        return self._record(what, procedure=procedure.to_dict(), renamed=renamed)

    def _sync_procedure(self) -> None:
        """Take in `procedure.yaml` if somebody has edited it, and else keep it up to date."""
        path = self.folder / "procedure.yaml"
        content = content_of(path)
        if content and not self.receipts.is_ours(content):
            labeled = {span.phase or "" for id in self._history.members for span in self._labels(id)} - {NOT_SURGERY}
            try:
                self._set_procedure(Procedure.load(path), {}, labeled, f"Edited {path.name}")
            except AlfSurgError as error:
                raise AlfSurgError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
            self.receipts.claim(content)
        procedure = self._history.procedure
        if self._procedure_file != (content, procedure):
            if procedure is None:
                path.unlink(missing_ok=True)
            elif not content or Procedure.load(path) != procedure:
                self.receipts.write(path, procedure.to_yaml())
            self._procedure_file = content_of(path), procedure

    def _adopt_results(self) -> None:
        known = {naming.folded(member.name) for member in self._history.members.values()}
        found = {}
        for name, result in stray_results(self.folder, known):
            id, member = naming.id_for_name(name), Member(name, None)
            files = CaseFiles(self.folder, id, member)
            result.save(files.result)
            files.note_shown(list(result.guess))
            files.keep_exports([format for format in EXPORTS if files.path(format).is_file()])
            found[id] = member.to_dict()
        if found:
            self._history.append({"recordings": found})
