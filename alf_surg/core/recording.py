"""One operation's video, however it is stored."""

from dataclasses import dataclass
from pathlib import Path

from alf_surg.core.timeline import Exclusion

UNNAMED = "(frames)"
"""The name of frames that were handed over without one."""


@dataclass(frozen=True)
class Part:
    """One video file, or one folder of numbered frames."""

    path: Path
    duration: float
    rate: float | None = None
    """Frames a second, where the file says."""
    start: float = 0.0
    """The seconds on the file's own clock at which this part begins."""
    missing: tuple[Exclusion, ...] = ()
    """What was cut off, in the part's own time. Where nothing says how much, the second next to the cut."""


@dataclass(frozen=True)
class Recording:
    """Parts that play one after another. Times are seconds from the start of the first."""

    name: str
    """The file's name without its extension. Namesakes get the folders that tell them apart, as in `monday/op`."""
    parts: tuple[Part, ...]
    fingerprint: str
    """A hash of the content, which stays the same when the files are moved or renamed."""

    @property
    def duration(self) -> float:
        return sum(part.duration for part in self.parts)

    @property
    def rate(self) -> float | None:
        """Frames a second, if all parts agree on it."""
        rates = {part.rate for part in self.parts}
        return rates.pop() if len(rates) == 1 else None
