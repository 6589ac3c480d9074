"""Everything that people did in a study, one line of JSON a change. Lines are only ever added."""

import json
import os
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Part, Recording
from alf_surg.study.spans import Span, paint
from alf_surg.video.stills import Stills

FORMAT_VERSION = 2
"""Version 1 is a folder of results with no history."""
_PART, _STILLS = TypeAdapter(Part), TypeAdapter(Stills)


class Member(NamedTuple):
    """What a study calls a recording, and where it last lay."""

    name: str
    recording: Recording | None
    """None for a result whose video the study has not seen."""

    def to_dict(self) -> dict[str, Any]:
        if self.recording is None:
            return {"name": self.name}
        parts = [asdict(part) | {"path": str(part.path.absolute())} for part in self.recording.parts]
        return {"name": self.name, "fingerprint": self.recording.fingerprint, "parts": parts}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Member":
        parts = tuple(
            (_STILLS if "files" in part else _PART).validate_python(part | {"path": Path(part["path"])})
            for part in fields.get("parts", ())
        )
        return cls(fields["name"], Recording(fields["name"], parts, fields["fingerprint"]) if parts else None)


@dataclass
class Change:
    """One step that can be undone."""

    number: int
    what: str
    when: str
    labels: dict[str, list[Span]] = field(default_factory=dict)
    """The strokes on each recording, by its id."""
    procedure: Procedure | None = None
    renamed: dict[str, str | None] = field(default_factory=dict)
    """Where the labels of a phase went. None takes them away."""
    removed: str | None = None
    undone: int | None = None
    """The line that took it back."""
    replaced: list[Span] = field(default_factory=list)
    """For a change just made: the labels that it covered with something else."""

    @property
    def ids(self) -> list[str]:
        return [self.removed] if self.removed else list(self.labels)


class History:
    """The file's lines, replayed. Call `refresh` with the study locked, before anything else."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._forget()

    def refresh(self) -> None:
        """Read what has been added. A last line without its end was cut short by a crash, and never happened."""
        if not self.path.exists() or self.path.stat().st_size < self._bytes:
            self._forget()
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self._bytes)
                for line in file:
                    if line.endswith(b"\n"):
                        self._replay(line)

    def append(self, *events: dict[str, Any]) -> None:
        when = datetime.now(UTC).isoformat(timespec="seconds")
        header = [] if self.lines else [{"format_version": FORMAT_VERSION}]
        lines = (json.dumps(each, ensure_ascii=False) for each in header + [{"when": when, **each} for each in events])
        with self.path.open("ab") as file:
            file.truncate(self._bytes)
            file.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())
        self.refresh()

    @property
    def procedure(self) -> Procedure | None:
        return next((each.procedure for each in reversed(self._procedures) if each.undone is None), self._first)

    def of(self, id: str | None) -> list[Change]:
        """The changes that bear on one recording, or all of them, oldest first."""
        if id is None:
            return list(self.changes.values())
        return sorted([*self._own[id], *self._procedures], key=lambda change: change.number)

    def labels(self, id: str) -> list[Span]:
        labels: list[Span] = []
        for change in self.of(id):
            if change.undone is None:
                moved = [Span(start, end, change.renamed.get(phase or "", phase)) for start, end, phase in labels]
                labels = paint(moved, change.labels.get(id, ()))
        return labels

    def present(self) -> list[str]:
        """The ids of the recordings that have not been removed."""
        return [id for id in self.members if not self.removal(id)]

    def removal(self, id: str) -> Change | None:
        return next((change for change in self._own[id] if change.removed and change.undone is None), None)

    def revision(self, id: str) -> int:
        """A number that grows whenever this recording's labels, name or procedure change."""
        return max(self._touched[id], self._touched[""])

    def to_undo(self, id: str | None) -> Change | None:
        """The latest change. One of the procedure counts for a recording only while no other has built on it."""
        latest = next((change for change in reversed(self.changes.values()) if change.undone is None), None)
        done = (change for change in reversed(self.of(id)) if change.undone is None)
        return next((change for change in done if not change.procedure or change is latest), None)

    def to_redo(self, id: str | None) -> Change | None:
        """The change that was undone last, unless a new one has been made since."""
        change = max(self.of(id), key=lambda change: change.undone or 0, default=None)
        if change is None or change.undone is None:
            return None
        rivals = [each for own in change.ids for each in self.of(own)] or self.of(None)
        return None if any(each.number > change.undone for each in rivals) else change

    def _forget(self) -> None:
        self.lines = self._bytes = 0
        self.members: dict[str, Member] = {}
        self.changes: dict[int, Change] = {}
        self._first: Procedure | None = None
        self._procedures: list[Change] = []
        self._own: dict[str, list[Change]] = defaultdict(list)
        self._touched: dict[str, int] = defaultdict(int)

    def _replay(self, line: bytes) -> None:
        number = self.lines + 1
        try:
            touched = self._apply(json.loads(line), number)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise AlfSurgError(f"{self.path}, line {number}: is damaged ({error}). Mend it from a copy.") from None
        self._touched.update(dict.fromkeys(touched or [""], number))
        self.lines, self._bytes = number, self._bytes + len(line)

    def _apply(self, event: dict[str, Any], number: int) -> list[str]:
        """Returns the recordings that the event is about; none if it is about them all."""
        if event.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise AlfSurgError(f"{self.path}: has format {event['format_version']}, which needs a newer alf-surg.")
        if "recordings" in event:
            self.members |= {id: Member.from_dict(fields) for id, fields in event["recordings"].items()}
            return list(event["recordings"])
        if "undo" in event or "redo" in event:
            change = self.changes[event.get("undo") or event["redo"]]
            change.undone = number if "undo" in event else None
            return change.ids
        procedure = Procedure.parse(event["procedure"], self.path) if "procedure" in event else None
        if "what" not in event:
            self._first = procedure
            return []
        labels = {id: [Span(*span) for span in spans] for id, spans in event.get("labels", {}).items()}
        self.changes[number] = change = Change(
            number, event["what"], event["when"], labels, procedure, event.get("renamed", {}), event.get("removed")
        )
        for changes in [self._own[id] for id in change.ids] or [self._procedures]:
            changes.append(change)
        return change.ids
