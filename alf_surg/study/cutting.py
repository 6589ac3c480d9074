"""A recording's phases as video files, with whatever lies outside the body blacked out."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from alf_surg.core.atomic import atomic_path
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.study.spans import Span, paint, under
from alf_surg.video.cut import Chapter, copy_start, copy_stream, encode
from alf_surg.video.exclusions import OUTSIDE
from alf_surg.video.frames import frames_at
from alf_surg.video.outside import Censor
from alf_surg.video.picture import Picture
from alf_surg.video.survey import FAULTS

USUAL_RATE = 25.0


class Blackout:
    """Hides any picture that looks outside the body, and the excluded time, which may show a room or a name."""

    def __init__(self, recording: Recording, timeline: Timeline) -> None:
        hidden = [Span(row.start, row.end, OUTSIDE) for row in timeline.excluded if row.reason not in FAULTS]
        self._recording, self._spans, self._censor = recording, paint([], hidden), Censor(recording)

    def frames_at(self, times: np.ndarray) -> Iterator[tuple[float, Picture]]:
        for seconds, picture in frames_at(self._recording, times):
            yield seconds, np.zeros_like(picture) if self._hides(seconds, picture) else picture

    def hides_any(self, times: np.ndarray) -> bool:
        if under(self._spans, times[0], times[-1] + 1e-6):
            return True
        return any(self._censor.covers(picture) for _, picture in frames_at(self._recording, times))

    def _hides(self, seconds: float, picture: Picture) -> bool:
        return bool(under(self._spans, seconds, seconds + 1e-6)) or self._censor.covers(picture)


def chapters_of(timeline: Timeline, duration: float) -> list[Chapter]:
    """A chapter lasts until the next, so time between phases gets one too, named for why it is excluded."""
    excluded = [Span(row.start, row.end, row.reason.capitalize()) for row in timeline.excluded if row.start < duration]
    phases = [Span(row.start, row.end, row.phase) for row in timeline]
    spans = paint([Span(0.0, duration, "Unlabelled")], [*excluded, *phases])
    return [(start, min(end, duration), title or "") for start, end, title in spans if end - start >= 0.001]


def write_clip(
    recording: Recording, timeline: Timeline, start: float, end: float, chapters: list[Chapter], path: Path
) -> None:
    """The stream is copied if a key frame lies near the start, the file is sound there and nothing must be hidden."""
    blackout, key = Blackout(recording, timeline), copy_start(recording, start)
    rate = Fraction(recording.rate or USUAL_RATE).limit_denominator(1001)
    faults = (row for row in timeline.excluded if row.reason in FAULTS)
    is_sound = not any(row.start < end and start < row.end for row in faults)
    with atomic_path(path) as draft:
        draft.touch(0o600)
        if key is not None and is_sound and not blackout.hides_any(_frame_times(max(key, 0), end, rate)):
            with suppress(av.FFmpegError):  # timestamps that MP4 cannot hold
                return copy_stream(recording.parts[0].path, draft, key, end, chapters)
        pictures = (picture for _, picture in blackout.frames_at(_frame_times(start, end, rate)))
        return encode(pictures, draft, rate, chapters)


def _frame_times(start: float, end: float, rate: Fraction) -> np.ndarray:
    return start + np.arange(max(1, round((end - start) * rate))) / float(rate)
