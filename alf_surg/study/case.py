"""One recording of a study, as it stands."""

from dataclasses import dataclass, replace
from functools import cached_property

from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.report.durations import Duration, length, phase_durations
from alf_surg.study.result import Result
from alf_surg.study.spans import spans_of

COVERED = 0.95
"""The share of a recording that people must have labelled for it to count without a result that can be trusted."""


@dataclass(frozen=True)
class Case:
    id: str
    """Stays the same when the recording is moved or renamed."""
    name: str
    recording: Recording | None
    """Where it last lay. None if the study has only its result."""
    labels: Timeline
    """What people said."""
    timeline: Timeline
    """The result with the labels laid over it, as in the CSV."""
    result: Result | None
    aliases: dict[str, list[str]]
    """The other names of the study's phases, earlier ones among them."""
    problem: str = ""
    """Why its files cannot be read or written, or why its last recognition failed."""

    @property
    def adapter(self) -> str:
        return self.result.adapter if self.result else ""

    @property
    def duration(self) -> float:
        return self.recording.duration if self.recording else length(self.timeline)

    @property
    def stale(self) -> bool:
        """Whether the labels have changed since the model decoded around them."""
        return self.result is not None and self.result.labels != spans_of(self.labels)

    @property
    def checked_seconds(self) -> float:
        return sum(span.end - span.start for span in spans_of(self.labels))

    @property
    def open_seconds(self) -> float:
        """How much time the model expects to have wrong."""
        return sum(row.duration * (1 - row.confidence) for row in self.timeline if row.confidence is not None)

    @cached_property
    def durations(self) -> dict[str, Duration]:
        """For each phase that the result knows of or that occurs."""
        return phase_durations(self.timeline)

    @property
    def left_out(self) -> str:
        """Why its durations do not count in the study's figures, if they do not."""
        covered = sum(row.duration for row in (*self.timeline, *self.timeline.excluded))
        if self.problem:
            return self.problem
        if self.result is None and covered < COVERED * self.duration + 1e-6:
            return "Not recognised yet."
        if not self.timeline.segments:
            return "Holds no surgery."
        if self.timeline.unfamiliar and self.checked_seconds < COVERED * self.duration:
            return "Unlike anything that the adapter was shown."
        if any(row.reason == "missing" for row in self.timeline.excluded):
            return "Part of the recording is missing."
        return ""

    def labels_for(self, procedure: Procedure) -> Timeline:
        """The labels as an adapter spells them, without the phases that it does not know."""
        rows = ((row, same_phase(row.phase, self.aliases, procedure)) for row in self.labels)
        return replace(self.labels, segments=tuple(replace(row, phase=phase) for row, phase in rows if phase))


def same_phase(name: str, aliases: dict[str, list[str]], procedure: Procedure | None) -> str | None:
    """What another procedure calls a phase, by its name or else by one of its aliases."""
    return next(filter(None, map(procedure.find, [name, *aliases.get(name, ())])), None) if procedure else None


def aliases_of(procedure: Procedure | None) -> dict[str, list[str]]:
    return {phase.name: list(phase.aliases) for phase in procedure.phases if phase.aliases} if procedure else {}
