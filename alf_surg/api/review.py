"""Making a timeline right with as few answers as possible."""

import math
from functools import cache, partial
from typing import NamedTuple

from alf_surg.api.adapter import Adapter, AnyBackbone, embedder_for, load_adapter
from alf_surg.api.inputs import Footage, persons_labels
from alf_surg.api.recognize import decode_recording, only_recording
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import name_key
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import MOMENT_SECONDS, NOT_SURGERY, Timeline, clock
from alf_surg.labels.read import Labels
from alf_surg.model.questions import Reviewer
from alf_surg.study.spans import Span, as_timeline, paint, spans_of, under


class _State(NamedTuple):
    labels: list[Span]
    unclear: tuple[float, ...] = ()
    """Moments at which the person could not tell."""
    confirmed: tuple[float, ...] = ()
    """Moments that were answered alike twice, or three times in any way."""
    repeated: tuple[float, ...] = ()
    """Moments that were answered more than once."""


class Review:
    """Asks for the phase at one moment, holds the answer fixed, and decodes the rest again.

    It stores nothing. To keep the answers, give `labels` to `predict`, `fit` or a study.
    """

    def __init__(
        self,
        model: Adapter,
        video: Footage,
        labels: "Labels | None" = None,
        *,
        backbone: AnyBackbone | None = None,
        progress: Progress = silent,
    ) -> None:
        adapter = load_adapter(model)
        embedder = cache(partial(embedder_for, adapter, backbone))
        self._procedure, self._recording = adapter.config.get_procedure(), only_recording(video, embedder)
        known = persons_labels(labels, self._recording, self._procedure)
        frames, scores, _ = decode_recording(adapter, embedder(), self._recording, known, progress=progress)
        self._reviewer, self._states = Reviewer(adapter, frames, scores), [_State(spans_of(known))]
        self._update()

    @property
    def timeline(self) -> Timeline:
        return self._now.timeline

    @property
    def labels(self) -> Timeline:
        """The answers so far, each a label of one second, with the labels that the review began with."""
        return as_timeline(self._recording.name, self._states[-1].labels)

    @property
    def open_seconds(self) -> float:
        """How much of the timeline is still expected to be wrong."""
        return self._now.open_seconds

    def next(self) -> float | None:
        """The moment to ask about, or None when more answers would change little. A doubtful answer comes again."""
        return self._now.question

    def answer(self, moment: float, phase: str | None) -> None:
        """`phase` may also be `NOT_SURGERY`, or None for "I cannot tell"."""
        state, duration = self._states[-1], self._recording.duration
        if not (math.isfinite(moment) and 0 <= moment < duration):
            raise AlfSurgError(f"{moment} s is not a moment of this recording, which ends at {clock(duration)}.")
        meant = self._meaning(phase)
        if earlier := under(state.labels, moment, moment + 1e-3):
            settled = meant in (None, earlier[0].phase) or moment in state.repeated
            state = state._replace(confirmed=state.confirmed + (moment,) * settled, repeated=(*state.repeated, moment))
        if meant is None:
            state = state._replace(unclear=(*state.unclear, moment))
        else:
            end = min(moment + MOMENT_SECONDS, duration, *(row.start for row in state.labels if row.start > moment))
            state = state._replace(labels=paint(state.labels, [Span(float(moment), float(end), meant)]))
        self._states.append(state)
        self._update()

    def undo(self) -> None:
        """Take the last answer back."""
        if len(self._states) == 1:
            raise AlfSurgError("There is no answer to take back.")
        self._states.pop()
        self._update()

    def relabel(self, labels: "Labels | None") -> None:
        """Go on from these labels in place of all earlier ones."""
        known = persons_labels(labels, self._recording, self._procedure)
        self._states.append(self._states[-1]._replace(labels=spans_of(known)))
        self._update()

    def _update(self) -> None:
        self._now = self._reviewer.assess(self.labels, self._states[-1].unclear, self._states[-1].confirmed)

    def _meaning(self, answer: str | None) -> str | None:
        if answer is None or (phase := self._procedure.find(answer)):
            return answer and phase
        if name_key(answer) == name_key(NOT_SURGERY):
            return NOT_SURGERY
        if name_key(answer) in ("icannottell", "cannottell"):
            return None
        raise AlfSurgError(f"{answer!r} is not a phase. Did you mean {self._procedure.nearest(answer)!r}?")
