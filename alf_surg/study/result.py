"""What a model last said of a recording, as a study stores it, and the same with a person's labels laid over it."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import warn
from alf_surg.core.timeline import MOMENT_SECONDS, NOT_SURGERY, Exclusion, Segment, Timeline
from alf_surg.study.spans import Span, as_timeline, by_person, outside, paint, spans_of, under

DRAWS = 200
"""The most sampled durations that are kept."""


@dataclass(frozen=True)
class Result:
    guess: Timeline
    """The model's rows alone. Under a label lies what it said before, which shows again if the label is undone."""
    adapter: str = ""
    labels: list[Span] = field(default_factory=list)
    """The labels that it was decoded around."""
    errors: NDArray[np.floating] = field(default_factory=lambda: np.empty((0, 0)))
    """`[draws, phases]`: how many seconds longer than in the result each phase is in a plausible timeline."""
    curve: list[float] = field(default_factory=list)
    """The lowest confidence in each of equal steps through the recording."""
    aliases: dict[str, list[str]] = field(default_factory=dict)
    """Other names that the phases had then, by which they are known again after a renaming is undone."""

    @classmethod
    def of(cls, timeline: Timeline, adapter: str, curve: list[float]) -> "Result":
        rounded = [replace(row, start=round(row.start, 6), end=round(row.end, 6)) for row in timeline]
        labels, seconds = spans_of(replace(timeline, segments=tuple(rounded))), timeline.durations()
        rows = [row for row in rounded if row.confidence is not None and row.start < row.end]
        guess = replace(
            Timeline(timeline.video, _in_order(rows), timeline.phases, doubtful=timeline.doubtful),
            online=timeline.online,
            unfamiliar=timeline.unfamiliar,
            excluded=tuple(row for row in timeline.excluded if not by_person(row)),
        )
        draws = timeline.sampled_durations[:DRAWS]
        errors = draws - [seconds.get(phase, 0.0) for phase in timeline.phases] if draws.size else draws
        return cls(guess, adapter, labels, errors, curve)

    def following(self, earlier: "Result | None", labels: list[Span]) -> "Result":
        """With the earlier guesses under its labels, and with those labelled moments that its own rows bear out."""
        beneath = [
            replace(row, start=piece.start, end=piece.end)
            for row in (earlier.guess if earlier else ())
            for piece in under(self.labels, row.start, row.end)
        ]
        own = paint([Span(row.start, row.end, row.phase) for row in self.guess], [])
        moments = [label for label in labels if label.end - label.start <= MOMENT_SECONDS + 1e-6]
        held = paint(self.labels, [label for label in moments if under(own, label.start, label.end) == [label]])
        return replace(self, guess=replace(self.guess, segments=_in_order([*self.guess, *beneath])), labels=held)

    def renamed(self, name_of: Callable[[str], str]) -> "Result":
        """With each phase under the name that it has now. Phases that were merged add up."""
        names = {phase: name_of(phase) for phase in (*self.guess.phases, *self.guess.durations())}
        if all(old == new for old, new in names.items()):
            return self
        phases = tuple(dict.fromkeys(names[phase] for phase in self.guess.phases))
        merging = np.array([[names[old] == new for new in phases] for old in self.guess.phases])
        segments, doubtful = (
            tuple(replace(row, phase=names.get(row.phase, row.phase)) for row in rows)
            for rows in (self.guess.segments, self.guess.doubtful)
        )
        return replace(
            self,
            guess=replace(self.guess, segments=segments, doubtful=doubtful, phases=phases),
            labels=[label._replace(phase=names.get(label.phase or "", label.phase)) for label in self.labels],
            errors=self.errors @ merging if self.errors.size else self.errors,
        )

    def with_labels(self, name: str, labels: list[Span]) -> Timeline:
        """The timeline that the CSV shows. Its doubt shrinks with the share of the time that is still unchecked."""
        said, guesses = as_timeline(name, labels), list(outside(self.guess, labels))
        timeline = replace(
            self.guess,
            video=name,
            segments=_in_order([*guesses, *said]),
            doubtful=tuple(outside(self.guess.doubtful, labels)),
            excluded=tuple(sorted([*self._excluded_beside(labels), *said.excluded], key=lambda row: row.start)),
        )
        if not self.errors.size:
            return timeline
        unchecked, before = _seconds(guesses), _seconds(outside(self.guess, self.labels))
        found, checked = (
            np.array([seconds.get(phase, 0.0) for phase in timeline.phases])
            for seconds in (timeline.durations(), said.durations())
        )
        draws = found + self.errors * (unchecked / before if before else 0.0)
        return replace(timeline, sampled_durations=draws.clip(checked, checked + unchecked))

    def _excluded_beside(self, labels: list[Span]) -> Iterator[Exclusion]:
        """A label overrules time that belonged to no phase. A brief interruption stays marked inside its phase."""
        phased = paint([Span(row.start, row.end, row.phase) for row in self.guess], self.labels)
        for row in self.guess.excluded:
            is_brief = sum(span.end - span.start for span in under(phased, row.start, row.end)) > row.duration / 2
            yield from outside([row], [label for label in labels if not is_brief or label.phase == NOT_SURGERY])

    def save(self, path: Path) -> None:
        guess = self.guess
        fields = {
            "adapter": self.adapter,
            "phases": guess.phases,
            "aliases": self.aliases,
            "online": guess.online,
            "unfamiliar": guess.unfamiliar,
            "segments": [(row.start, row.end, row.phase, row.confidence, row.atoms) for row in guess],
            "doubtful": [(row.start, row.end, row.phase, row.confidence) for row in guess.doubtful],
            "excluded": [(row.start, row.end, row.reason) for row in guess.excluded],
            "labels": self.labels,
            "errors": self.errors.astype(float).round(1).tolist(),
            "curve": self.curve,
        }
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items())
        write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: Path) -> "Result | None":
        try:
            fields = json.loads(path.read_bytes())
            guess = Timeline(
                video="",
                segments=tuple(
                    Segment(start, end, phase, confidence, tuple(map(tuple, atoms)))
                    for start, end, phase, confidence, atoms in fields["segments"]
                ),
                phases=tuple(fields["phases"]),
                doubtful=tuple(Segment(*row) for row in fields["doubtful"]),
                online=fields["online"],
                unfamiliar=fields["unfamiliar"],
                excluded=tuple(Exclusion(*row) for row in fields["excluded"]),
            )
            labels, errors = [Span(*row) for row in fields["labels"]], np.array(fields["errors"], dtype=float)
            return cls(guess, fields["adapter"], labels, errors, fields["curve"], fields["aliases"])
        except (ValueError, KeyError, TypeError) as error:
            warn(f"{path}: is damaged ({error}). Predict this recording again.")
            return None


def _in_order(rows: Iterable[Segment]) -> tuple[Segment, ...]:
    """By time, with the pieces of one row joined again."""
    joined: list[Segment] = []
    for row in sorted(rows, key=lambda row: row.start):
        last = joined[-1] if joined else None
        if last and (last.end, last.phase, last.confidence) == (row.start, row.phase, row.confidence):
            row = replace(joined.pop(), end=row.end)
        joined.append(row)
    return tuple(joined)


def _seconds(rows: Iterable[Segment]) -> float:
    return sum(row.duration for row in rows)
