"""What every reader returns: rows as the file gives them, not yet tied to a recording or a procedure."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import name_key

TO_THE_END = math.inf
"""The end of a row that lasts as long as its recording."""
MINUTES_OR_HOURS = "mm:ss?"
"""The unit of times like `12:30` that were read as minutes and seconds, though they might be hours and minutes."""


class NotLabelsError(AlfSurgError):
    """The file holds something other than labels. In a folder, such a file is passed over."""


class NoRateError(AlfSurgError):
    """The file counts frames, and nothing says how many make a second."""


class Row(NamedTuple):
    video: str
    """As the file spells it. Empty if only the file's own name tells."""
    start: float
    end: float
    phase: str
    place: int | str
    """Where a person finds it: a row's number, an annotation's id."""
    confidence: float | None = None
    reason: str = ""
    """In a row of excluded time that was written here: why it is excluded."""
    parts: tuple[int, int] | None = None
    """The parts of a split recording from whose beginnings `start` and `end` count."""


class Playlist(NamedTuple):
    """Videos that were labelled as one, with times that run on from each to the next."""

    videos: tuple[str, ...]
    duration: float | None = None


@dataclass(frozen=True)
class Sheet:
    """Rows that share a file and a unit."""

    path: Path
    format: str
    rows: list[Row]
    unit: str = "s"
    """What the file counts in. Rows are in seconds, unless this is `frames` and there is no `rate`."""
    rate: float | None = None
    """The frames a second that turned frame numbers into seconds."""
    step: float = 0.0
    """In a file with a row a frame: the distance between rows."""
    noun: str = "row"
    """What the format calls a row."""
    title: str = ""
    """The sheet's name, in a workbook with several."""
    playlists: Mapping[str, Playlist] = field(default_factory=dict)
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why a video's rows could not be read. That matters only if the video is given."""
    stamp: str | None = None
    """In a result that was exported from here: the digest of its rows at that time."""

    def __str__(self) -> str:
        return f"{self.path} (sheet {self.title})" if self.title else str(self.path)

    def where(self, row: Row) -> str:
        return f"{self}, {self.noun} {row.place}"

    @property
    def needs_rate(self) -> bool:
        return self.unit == "frames" and self.rate is None

    def at_rate(self, rate: float | None) -> "Sheet":
        """This sheet in seconds, if it is still in frames and their rate is known."""
        if rate is None or not self.needs_rate:
            return self
        if not 0 < rate < math.inf:
            raise AlfSurgError(f"{self}: gives a frame rate of {rate:g}. Give the true one with --rate.")
        rows = [row._replace(start=row.start / rate, end=row.end / rate) for row in self.rows]
        return replace(self, rows=rows, rate=rate, step=self.step / rate)


def label_text(value: object) -> str:
    """A phase's name from a JSON export, where anything may stand."""
    if not isinstance(value, str | int) or not (text := str(value).encode().decode().strip()):
        raise ValueError(f"{value!r:.40} is no phase's name")
    return text


def by_video(rows: Iterable[Row], names: Mapping[str, str] | None = None) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[names[row.video] if names else row.video].append(row)
    return groups


def share_out(rows: list[Row], lengths: Iterable[tuple[str, float]]) -> Iterator[Row]:
    """Rows whose times run on through several videos, cut and counted from the start of each."""
    begin, videos = 0.0, list(lengths)
    for number, (video, length) in enumerate(videos, start=1):
        past = TO_THE_END if number == len(videos) else length
        for row in rows:
            start, end = row.start - begin, row.end - begin
            if start < past and (end > 0 or number == 1):
                yield row._replace(video=video, start=max(start, 0.0) if begin else start, end=min(end, past))
        begin += length


def choose(path: Path, what: str, names: Collection[str], wanted: str | None, option: str) -> str:
    """The one of a file's tiers, subjects or the like that the user asked for, or the only one."""
    if wanted is None and len(names) == 1:
        return next(iter(names))
    if wanted is not None and wanted in names:
        return wanted
    if wanted and len(alike := [name for name in names if name_key(name) == name_key(wanted)]) == 1:
        return alike[0]
    problem = f"has more than one {what}" if wanted is None else f"has no {what} {wanted!r}"
    raise AlfSurgError(f"{path}: {problem}. Choose with {option}: {listed(map(repr, names), 20) or 'there is none'}.")


def listed(items: Iterable[object], most: int = 5) -> str:
    """`a, b, c and 4 more`."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
