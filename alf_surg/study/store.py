"""Keeping a study's history and its files in agreement, whoever changed which of them last."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from alf_surg.core.errors import AlfSurgError, FileError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import NOT_SURGERY
from alf_surg.labels.formats import read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import NotLabelsError
from alf_surg.labels.write import to_csv
from alf_surg.study import edits, phases
from alf_surg.study.case import Case, aliases_of, same_phase
from alf_surg.study.case_files import CaseFiles
from alf_surg.study.history import Change, History
from alf_surg.study.ownership import STORE, Receipts, content_of
from alf_surg.study.spans import Span, as_timeline, paint, under


@contextmanager
def holding(lock: BaseFileLock) -> Iterator[None]:
    """With the lock held, and with a full or forbidden disk as one plain message."""
    try:
        with lock.acquire(poll_interval=0.005):
            yield
    except OSError as error:
        raise AlfSurgError(f"{error.filename or Path(lock.lock_file).parent}: {error.strerror}.") from error


class Store:
    """The history is the truth about labels, and is written first. The CSVs follow it, unless a person edited them.

    Every method but `locked` needs the lock.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.history = folder, History(folder / STORE / "history.jsonl")
        self._threads, self._processes = threading.RLock(), FileLock(folder / STORE / "lock")
        self._cases: dict[str, tuple[object, Case]] = {}
        self._procedure_file: object = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._threads, holding(self._processes):
            if self._processes.lock_counter == 1:
                self.history.refresh()
                self.sync_procedure()
            yield

    def files(self, id: str) -> CaseFiles:
        return CaseFiles(self.folder, id, self.history.members[id])

    def sync(self, id: str) -> Case:
        """A recording as it stands, after taking in edits of its files and bringing them up to date.

        An edit that cannot be read stays as it is, and becomes the case's problem.
        """
        files = self.files(id)
        stamp, case = self._cases.get(id, (None, None))
        if case and stamp == (self.history.revision(id), files.stamp()):
            return case
        case = self.assemble(id)
        try:
            for path in files.editable():
                if not files.is_ours(path) and content_of(path) != to_csv(case.timeline).encode():
                    case = self._take_in(path, case, files)
            files.write(case, self.history.lines)
        except FileError as error:
            return replace(case, problem=str(error))
        self._cases[id] = (self.history.revision(id), files.stamp()), case
        return case

    def _take_in(self, path: Path, case: Case, files: CaseFiles) -> Case:
        try:
            sheets = read_file(path, LabelOptions())
            edits.check_videos(sheets, {member.name for member in self.history.members.values()} - {case.name})
            strokes = edits.strokes_in(sheets, case, files.shown(), self.history.of(case.id), self.history.procedure)
        except AlfSurgError as error:
            if path == files.workbook and isinstance(error, NotLabelsError):
                return case
            raise FileError(*error.args) from None
        self.paint({case.id: strokes}, edits.EDITED + path.name)
        copy = files.set_aside(path)
        if path.suffix == ".csv" and edits.has_own_columns(path):
            warn(f"{path}: keeps its labels, but not the columns that were added to it. They are in {copy}.")
        return self.assemble(case.id)

    def assemble(self, id: str) -> Case:
        """A recording as the history and its stored result have it."""
        (name, recording), procedure, labels = self.history.members[id], self.history.procedure, self.labels(id)
        said = replace(as_timeline(name, labels), phases=procedure.names if procedure else ())
        case = Case(id, name, recording, said, said, None, aliases_of(procedure))
        if (stored := self.files(id).load()) is None:
            return case
        result = stored.renamed(lambda phase: same_phase(phase, stored.aliases, procedure) or phase)
        return replace(case, result=result, timeline=result.with_labels(name, labels))

    def labels(self, id: str) -> list[Span]:
        return [self.spelled(span) for span in self.history.labels(id)]

    def spelled(self, span: Span) -> Span:
        procedure = self.history.procedure
        if procedure is None or span.phase is None or span.phase in procedure.names:
            return span
        return span._replace(phase=procedure.find(span.phase) or span.phase)

    def withdraw(self, id: str) -> None:
        """Remove a recording's files, after taking in what was edited in them."""
        if problem := self.sync(id).problem:
            raise FileError(problem)
        self.files(id).delete()

    def record(self, what: str, **fields: Any) -> Change:
        self.history.append({"what": what, **fields})
        return self.history.changes[self.history.lines]

    def paint(self, strokes: Mapping[str, list[Span]], what: str) -> Change | None:
        before = {id: self.labels(id) for id in strokes}
        if not (changed := [id for id, labels in before.items() if paint(labels, strokes[id]) != labels]):
            return None
        replaced = [
            old
            for id in changed
            for stroke in strokes[id]
            for old in under(before[id], stroke.start, stroke.end)
            if old.phase != stroke.phase
        ]
        return replace(self.record(what, labels={id: strokes[id] for id in changed}), replaced=replaced)

    def change_procedure(self, procedure: Procedure, renamed: Mapping[str, str | None], what: str) -> Change | None:
        labeled = {span.phase or "" for id in self.history.members for span in self.labels(id)} - {NOT_SURGERY}
        procedure, renamed = phases.follow(self.history.procedure, procedure, renamed, labeled)
        if procedure == self.history.procedure and not renamed:
            return None
        return self.record(what, procedure=procedure.to_dict(), renamed=renamed)

    def sync_procedure(self) -> None:
        """Take in `procedure.yaml` if somebody has edited it, and else keep it up to date."""
        path = self.folder / "procedure.yaml"
        content, receipts = content_of(path), Receipts(self.folder, path.name)
        if content and not receipts.is_ours(content):
            edited = Procedure.load(path)
            try:
                self.change_procedure(edited, {}, edits.EDITED + path.name)
            except AlfSurgError as error:
                raise AlfSurgError(f"{path}: {error}") from None
            receipts.keep_only(content)
        procedure = self.history.procedure
        if self._procedure_file != (content, procedure):
            if procedure is None:
                path.unlink(missing_ok=True)
            elif not content or Procedure.load(path) != procedure:
                receipts.write(path, procedure.to_yaml())
            self._procedure_file = content_of(path), procedure
