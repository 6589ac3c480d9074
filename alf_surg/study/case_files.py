"""One recording's files in a study: its CSV and exports, and what the store keeps about them."""

import json
from dataclasses import replace
from pathlib import Path

from alf_surg.core.atomic import atomic_path
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.labels.write import EXPORTS, export
from alf_surg.study.case import Case
from alf_surg.study.history import Member
from alf_surg.study.ownership import STORE, Receipts, content_of
from alf_surg.study.result import Result
from alf_surg.study.spans import spans_of


class CaseFiles:
    def __init__(self, study: Path, id: str, member: Member) -> None:
        self._study, self._id, self._store = study, id, study / STORE / "recordings" / id
        self._base = f"{study}/{member.name}"
        self.result = self._store / "result.json"
        self.page, self.workbook = Path(f"{self._base}.html"), Path(f"{self._base}.xlsx")

    def path(self, format: str) -> Path:
        return Path(self._base + EXPORTS[format])

    def formats(self) -> list[str]:
        """The CSV comes last, so that where edits of several files disagree, its own hold."""
        return [*content_of(self._store / "exports.txt").decode().split(), "csv"]

    def editable(self) -> list[Path]:
        """Those files, and the workbook that Excel offers to save the CSV as. That one is only ever read."""
        return [self.workbook, *map(self.path, self.formats())]

    def keep_exports(self, formats: list[str]) -> None:
        if formats := [format for format in formats if format not in self.formats()]:
            self._append("exports.txt", formats)

    def stamp(self) -> list[tuple[int, ...]]:
        """Changes whenever one of the files does."""
        paths = [self.result, *self.editable()]
        stats = (path.stat() if path.exists() else None for path in paths)
        return [(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) if stat else () for stat in stats]

    def load(self) -> Result | None:
        return Result.load(self.result) if self.result.exists() else None

    def is_ours(self, path: Path) -> bool:
        """A file that is missing or empty holds nobody's work either."""
        content = content_of(path)
        return not content or self._receipts(path).is_ours(content)

    def shown(self) -> dict[Segment, int]:
        """Every row that these files have ever held, with the line of the history at which it first came."""
        lines = content_of(self._store / "shown.jsonl").splitlines()
        return {Segment(*row): line for *row, line in (json.loads(each) for each in lines if each.endswith(b"]"))}

    def note_shown(self, timeline: Timeline, line: int) -> None:
        said = [Segment(start, end, phase or "") for start, end, phase in spans_of(timeline)]
        guesses = [replace(row, atoms=()) for row in timeline if row.confidence is not None]
        seen = self.shown()
        new = ([row.start, row.end, row.phase, row.confidence, line] for row in (*said, *guesses) if row not in seen)
        self._append("shown.jsonl", list(map(json.dumps, new)))

    def set_aside(self, path: Path) -> Path:
        """Keep an edited file as it was saved, with any columns of its own, and allow it to be replaced."""
        content, kept = path.read_bytes(), self._store / "edited"
        with atomic_path(copy := kept / f"{len(list(kept.glob('[0-9]*'))) + 1}{path.suffix}") as draft:
            draft.write_bytes(content)
        self._receipts(path).keep_only(content)
        return copy

    def write(self, case: Case, line: int) -> None:
        """Bring the CSV and its exports up to that line of the history."""
        if not (case.timeline.segments or case.timeline.excluded):
            return self.delete()
        for format in self.formats():
            path, text = self.path(format), export(case.timeline, format, case.recording)
            if content_of(path) != text.encode():
                self.note_shown(case.timeline, line)
            self._receipts(path).write(path, text)
        return None

    def delete(self) -> None:
        """Remove the files that are ours. They can all be written again."""
        for path in (*map(self.path, self.formats()), self.page):
            if path.is_file() and self.is_ours(path):
                path.unlink()

    def _receipts(self, path: Path) -> Receipts:
        return Receipts(self._study, self._id + path.suffix)

    def _append(self, name: str, lines: list[str]) -> None:
        """Each line starts a new one, so one that a crash cut short spoils no other."""
        self._store.mkdir(parents=True, exist_ok=True)
        with (self._store / name).open("a") as file:
            file.write("".join(f"\n{line}" for line in lines))
