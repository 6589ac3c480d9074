"""What was said during an operation, kept as one entry for each stretch."""

import copy
from dataclasses import replace

from alf_surg.core.timeline import Exclusion, Segment, Timeline
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.model.stream import Moment
from alf_surg.video.survey import GAP, GAP_SECONDS


class Log:
    """A moment stands for the time up to the next one. An interruption stays in its phase if that goes on after it."""

    def __init__(self, config: AlfSurgConfig) -> None:
        self._phases, self._step, self._longest = config.phases, 1 / config.fps, config.interruption_seconds
        self._doubtful_below, self._doubtful = config.doubtful_below, list[Segment]()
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
        return Timeline(
            name,
            _rounded(whole._segments),
            self._phases,
            online=True,
            unfamiliar=whole._familiar_seconds <= 0,
            doubtful=_rounded(whole._doubtful),
            excluded=tuple(whole._excluded),
        )

    def _record(self, moment: Moment, end: float) -> None:
        start, seconds = moment.seconds, end - moment.seconds
        if moment.excluded:
            return self._exclude(start, end, moment.excluded)
        self._familiar_seconds += -seconds if moment.unfamiliar else seconds
        row = Segment(start, end, moment.phase, moment.confidence)
        _extend(self._segments, row, self._longest)
        if moment.confidence < self._doubtful_below:
            _extend(self._doubtful, row, 0)

    def _exclude(self, start: float, end: float, reason: str) -> None:
        if self._excluded and (self._excluded[-1].end, self._excluded[-1].reason) == (start, reason):
            start = self._excluded.pop().start
        self._excluded.append(Exclusion(start, end, reason))


def _extend(rows: list[Segment], row: Segment, longest_gap: float) -> None:
    if rows and rows[-1].phase == row.phase and row.start - rows[-1].end <= longest_gap:
        both = rows.pop(), row
        mean = sum((one.confidence or 0) * one.duration for one in both) / sum(one.duration for one in both)
        row = Segment(both[0].start, row.end, row.phase, mean)
    rows.append(row)


def _rounded(rows: list[Segment]) -> tuple[Segment, ...]:
    return tuple(replace(row, confidence=round(row.confidence or 0, 3)) for row in rows)
