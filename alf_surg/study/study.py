"""The study: every change is made under one lock, is on disk at once, and starts by taking in edits made by hand."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from natsort import natsorted

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import NOT_SURGERY, Timeline, clock
from alf_surg.report.durations import length
from alf_surg.report.html import confidence_curve
from alf_surg.study import naming, phases, released
from alf_surg.study.case import Case, same_phase
from alf_surg.study.failures import Failures
from alf_surg.study.history import Change, Member
from alf_surg.study.ownership import STORE
from alf_surg.study.result import Result
from alf_surg.study.spans import Span, spans_of
from alf_surg.study.store import Store

Stroke = tuple[float, float, str | None]


class Study:
    """A folder of recordings' labels and results. Any number of threads and processes may use it at once.

    A recording is addressed by its `Case.id` or by its name. Inside `with study.locked()`, several calls are as one.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder, self.store = Path(folder), Path(folder, STORE)
        if self.folder.is_file():
            raise AlfSurgError(f"{self.folder}: is a file, but results need a folder.")
        self._store, self._failures = Store(self.folder), Failures(self.store / "failures.json")
        self._history, self.locked, self.files = self._store.history, self._store.locked, self._store.files
        with self.locked():
            released.adopt(self.folder, self._history)

    # Recordings

    def cases(self) -> list[Case]:
        """Every recording, by name."""
        with self.locked():
            return natsorted(self._cases(self._history.present()), key=lambda case: case.name)

    def case(self, key: str) -> Case:
        with self.locked():
            return self._cases([self._id(key)])[0]

    def add(self, recordings: Sequence[Recording]) -> list[Case]:
        """Each recording's case. One that the study knows by its content keeps its labels, wherever it lies now."""
        with self.locked():
            members, present = self._history.members, self._history.present()
            ids = self.ids_of(recordings)
            moved = naming.settle(list(zip(ids, recordings, strict=True)), members, present)
            for id in moved.keys() & present:
                if moved[id].name != members[id].name:
                    self._store.withdraw(id)
            if moved:
                self._history.append({"recordings": {id: member.to_dict() for id, member in moved.items()}})
            for removal in filter(None, map(self._history.removal, set(ids))):
                self._history.append({"undo": removal.number})
            places = (members[id].recording for id in ids)
            self.leave_out({part.path: "" for recording in filter(None, places) for part in recording.parts})
            return self._cases(ids)

    def add_unseen(self, name: str) -> Case:
        """A case with no video, such as a live stream's. A recording of its name and length may claim it later."""
        with self.locked():
            taken = {naming.folded(member.name) for member in self._history.members.values()}
            id, name = uuid4().hex, next(each for each in naming.numbered(name) if naming.folded(each) not in taken)
            self._history.append({"recordings": {id: Member(name, None).to_dict()}})
            return self.case(id)

    def ids_of(self, recordings: Sequence[Recording]) -> list[str]:
        """The id that each recording has, or would have."""
        with self.locked():
            members = self._history.members
            known = {member.recording.fingerprint for member in members.values() if member.recording}
            is_news = any(recording.fingerprint not in known for recording in recordings)
            unseen = self._cases(id for id in self._history.present() if is_news and not members[id].recording)
            return naming.identify(recordings, members, unseen, self.folder)

    def find_again(self, recordings: Sequence[Recording]) -> None:
        """Note the places of those of the recordings that the study has."""
        with self.locked():
            present = set(self._history.present())
            self.add([each for each, id in zip(recordings, self.ids_of(recordings), strict=True) if id in present])

    def remove(self, key: str) -> Change:
        """Take a recording out of the study. Its labels and result come back if it does."""
        with self.locked():
            id = self._id(key)
            self._store.withdraw(id)
            return self._store.record(f"Removed {self._history.members[id].name}", removed=id)

    # Labels

    def mark(self, key: str, start: float, end: float, phase: str | None) -> Change | None:
        """Label a stretch with a phase or `NOT_SURGERY`, or with None take its labels away."""
        return self.label({key: [(start, end, phase)]}, f"{phase or 'No label'}, {clock(start)} to {clock(end)}")

    def relabel(self, key: str, labels: Timeline, what: str) -> Change | None:
        """Replace all of a recording's labels."""
        with self.locked():
            before, after = spans_of(self.case(key).labels), spans_of(labels)
            erased = [span._replace(phase=None) for span in before if span not in after]
            return self.label({key: [*erased, *(span for span in after if span not in before)]}, what)

    def label(self, strokes: Mapping[str, Iterable[Stroke]], what: str) -> Change | None:
        """Make any number of marks on any recordings, as one step. Returns None if they change nothing."""
        with self.locked():
            cases = zip(self._cases(map(self._id, strokes)), strokes.values(), strict=True)
            checked = {case.id: [self._checked(case, *stroke) for stroke in own] for case, own in cases}
            change = self._store.paint(checked, what)
            self._cases(checked)
            return change

    def undo(self, key: str | None = None) -> Change | None:
        """Take back the latest change of one recording, or of the whole study."""
        with self.locked():
            return self._step("undo", self.pending(key)[0])

    def redo(self, key: str | None = None) -> Change | None:
        with self.locked():
            return self._step("redo", self.pending(key)[1])

    def pending(self, key: str | None = None) -> tuple[Change | None, Change | None]:
        """What `undo` and `redo` would do."""
        with self.locked():
            id = None if key is None else self._id(key)
            self._cases([id] if id else self._history.present())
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
        """Labels follow `renamed`, or else their phase's name or alias. If any would be left behind, it is refused."""
        with self.locked():
            self.cases()
            change = self._store.change_procedure(procedure, renamed or {}, what)
            self._store.sync_procedure()
            self.cases()
            return change

    def rename_phase(self, old: str, new: str) -> Change | None:
        """Rename a phase, or merge it into one that is called so already."""
        with self.locked():
            return self.set_procedure(*phases.rename(self.procedure, old, new), f"Renamed {old} to {new}")

    def remove_phase(self, name: str) -> Change | None:
        with self.locked():
            return self.set_procedure(*phases.remove(self.procedure, name), f"Removed the phase {name}")

    def learn_phases(self, procedure: Procedure) -> None:
        """Take an adapter's procedure, or add those of its phases that the study has never had."""
        with self.locked():
            gone = {name for change in self.history() if change.undone is None for name in change.renamed}
            if (own := self.procedure) is None:
                self._history.append({"procedure": procedure.to_dict()})
                self._store.sync_procedure()
            elif (extended := phases.extend(own, procedure, gone)) != own:
                self.set_procedure(extended, what="Added the adapter's phases")

    # Results

    def save_result(self, key: str, timeline: Timeline, adapter: str, exports: Sequence[str] = ()) -> Case:
        """Keep what a model said. `exports` are formats that follow the recording's CSV from now on."""
        with self.locked():
            case, procedure = self.case(key), self.procedure
            curve = confidence_curve(timeline, case.recording.duration if case.recording else length(timeline))
            result = Result.of(timeline, adapter, curve).renamed(
                lambda phase: same_phase(phase, {}, procedure) or phase
            )
            result = result.following(case.result, spans_of(case.labels))
            files = self.files(case.id)
            replace(result, aliases=case.aliases).save(files.result)
            files.keep_exports(list(exports))
            self.fail(case.id, "")
            return self.case(case.id)

    def fail(self, key: str, message: str) -> None:
        """Note why a recording could not be recognized, or with "" that it can be again."""
        with self.locked():
            self._failures.note({self._id(key): message})

    def leave_out(self, reasons: Mapping[Path, str]) -> None:
        """Note why files that were given are not recordings of the study."""
        with self.locked():
            self._failures.note({str(path.absolute()): why for path, why in reasons.items()})

    def unread(self) -> dict[str, str]:
        """Those reasons, by the files' names."""
        with self.locked():
            return self._failures.of_files({member.name for member in self._history.members.values()})

    def _cases(self, ids: Iterable[str]) -> list[Case]:
        cases, failed = map(self._store.sync, ids), self._failures.read()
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
        last = case.recording.duration if case.recording else math.inf
        span = Span(round(float(start), 6), round(float(min(end, last)), 6), phase)
        if not 0 <= span.start < span.end < math.inf:
            raise AlfSurgError(f"{case.name}: has no stretch from {start:g} s to {end:g} s.")
        return self._store.spelled(span)

    def _step(self, direction: str, change: Change | None) -> Change | None:
        if change:
            if change.removed and direction == "redo":
                self._store.withdraw(change.removed)
            self._history.append({direction: change.number})
            self._store.sync_procedure()
            self._cases(id for id in self._history.present() if id in change.ids or not change.ids)
        return change


def is_study(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path, STORE).is_dir()


def open_study(study: Study | str | os.PathLike[str]) -> Study:
    """A study that exists. A folder that holds no result is refused before anything is written to it."""
    if isinstance(study, Study):
        return study
    if not is_study(study) and not any(released.stray_results(Path(study), set())):
        raise AlfSurgError(f"{study}: is not a study. `alf-surg predict --out` makes one.")
    return Study(study)
