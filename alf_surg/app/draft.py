"""What a person has told Teach so far, and the adapter fitted from it."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from alf_surg.app.marks import Marks, merge
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition


@dataclass
class Draft:
    """`recordings`, `marks` and `results` are keyed by a recording's name."""

    backbone: str = DEFAULT_BACKBONE
    fps: float = 1.0
    site: str = ""
    procedure: Procedure | None = None
    recordings: dict[str, Recording] = field(default_factory=dict)
    shown: Recording | None = None
    marks: dict[str, Marks] = field(default_factory=dict)
    model: AlfSurgForPhaseRecognition | None = None
    unfinished: Callable[..., AlfSurgForPhaseRecognition] | None = None
    """The whole fit, while `model` is only the quick part of it."""
    fitted_on: dict[str, Timeline] = field(default_factory=dict)
    results: dict[str, Timeline] = field(default_factory=dict)

    @property
    def phases(self) -> tuple[str, ...]:
        return self.procedure.names if self.procedure else ()

    @property
    def adapter(self) -> AlfSurgForPhaseRecognition | None:
        """The model, once it is finished and may be shared."""
        return None if self.unfinished else self.model

    @property
    def labels(self) -> dict[str, Timeline]:
        return {name: Timeline(name, marks) for name, marks in self.marks.items() if marks}

    def examples(self) -> Counter[str]:
        """How many stretches each phase has."""
        return Counter(mark.phase for marks in self.marks.values() for mark in marks)

    def add(self, recording: Recording) -> None:
        if self.recordings.get(recording.name, recording).fingerprint != recording.fingerprint:
            raise AlfSurgError(f"{recording.name}: another recording has this name. Rename one of them.")
        self.recordings[recording.name] = self.shown = recording

    def drop(self, name: str) -> None:
        for by_name in (self.recordings, self.marks, self.results):
            by_name.pop(name, None)
        if self.shown and self.shown.name == name:
            self.shown = next(iter(self.recordings.values()), None)

    def stretch(self, video: str, start: float, end: float, phase: str) -> Segment:
        """A stretch that lies inside its recording, whichever of its ends was marked first."""
        duration = self.recordings[video].duration
        start, end = sorted(min(max(round(time, 3), 0.0), duration) for time in (start, end))
        if not end > start:
            raise AlfSurgError("That stretch has no length. Let the video play between its start and its end.")
        return Segment(start, end, phase)

    def take(self, labels: Mapping[str, Timeline]) -> None:
        """Add a label file's stretches."""
        if self.procedure is None:
            self.procedure = Procedure.from_names(mark.phase for timeline in labels.values() for mark in timeline)
        for name, timeline in labels.items():
            self.marks[name] = merge(self.marks.get(name, ()), timeline.segments)

    def follow(self, procedure: Procedure) -> None:
        """Change the procedure, unless that would orphan a stretch."""
        spelling = {phase: name for phase in self.examples() if (name := procedure.find(phase))}
        if orphans := [phase for phase in self.examples() if phase not in spelling]:
            raise AlfSurgError(f"These phases have examples, so they must stay: {', '.join(orphans)}.")
        for video, marks in self.marks.items():
            self.marks[video] = tuple(replace(mark, phase=spelling[mark.phase]) for mark in marks)
        if procedure != self.procedure:
            self.procedure, self.results, self.model, self.unfinished = procedure, {}, None, None
