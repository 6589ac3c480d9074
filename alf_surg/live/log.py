"""What was said during an operation, kept as one entry for each stretch."""

import copy
from dataclasses import replace

from alf_surg.core.timeline import Exclusion, Segment, Timeline
from alf_surg.model.stream import Moment
from alf_surg.video.survey import GAP, GAP_SECONDS


class Log:
    """A moment stands for the time up to the next one. An interruption stays in its phase if that goes on after it."""

    def __init__(self, phases: tuple[str, ...], fps: float, interruption_seconds: float) -> None:
        self._phases, self._step, self._longest = phases, 1 / fps, interruption_seconds
        self._segments: list[Segment] = []
        self._excluded: list[Exclusion] = []
        self._last: Moment | None = None
        self._familiar_seconds = 0.0
        """Less the unfamiliar ones."""

    def add(self, moment: Moment) -> None:
        if last := self._last:
            step = moment.seconds - last.seconds
            lost = step > max(GAP_SECONDS, 3 * self._step)
            self._record(last, last.seconds + self._step if lost else moment.seconds)
            if lost:
                self._exclude(last.seconds + self._step, moment.seconds, GAP)
            else:
                self._step = step
        self._last = moment

    def timeline(self, name: str) -> Timeline:
        """All so far, with the last moment lasting as long as the one before."""
        whole = copy.deepcopy(self)
        if self._last:
            whole._record(self._last, self._last.seconds + self._step)
        segments = tuple(replace(row, confidence=round(row.confidence or 0, 3)) for row in whole._segments)
        unfamiliar = whole._familiar_seconds <= 0
        return Timeline(name, segments, self._phases, online=True, unfamiliar=unfamiliar, excluded=(*whole._excluded,))

    def _record(self, moment: Moment, end: float) -> None:
        start, seconds = moment.seconds, end - moment.seconds
        if moment.excluded:
            return self._exclude(start, end, moment.excluded)
        self._familiar_seconds += -seconds if moment.unfamiliar else seconds
        row = Segment(start, end, moment.phase, moment.confidence)
        if self._segments and self._segments[-1].phase == row.phase and start - self._segments[-1].end <= self._longest:
            before = self._segments.pop()
            mean = ((before.confidence or 0) * before.duration + moment.confidence * seconds) / (
                before.duration + seconds
            )
            row = Segment(before.start, end, row.phase, mean)
        self._segments.append(row)

    def _exclude(self, start: float, end: float, reason: str) -> None:
        if self._excluded and (self._excluded[-1].end, self._excluded[-1].reason) == (start, reason):
            start = self._excluded.pop().start
        self._excluded.append(Exclusion(start, end, reason))
