"""Telling from a table's header which column is which, and what its times are in."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

# For each role, the headers that mean it, best first. Units and filler words are set aside before the look-up.
HEADERS = {
    "video": "video videofile file filename mediafile recording clip videoid case caseid operation surgery path image "
    "videopath filepath patient patientid op datei fichier",
    "start": "start phasestart starting started begin beginning from onset in tstart debut depart "
    "beginn anfang startzeit von inizio inicio",
    "end": "end phaseend ending ended stop finish to until out tend fin ende endzeit bis fine",
    "duration": "duration length duree dauer",
    "moment": "moment time timestamp timecode t frame frameid frameindex frameidx second sec at",
    "phase": "phase surgicalphase predictedphase phaselabel label prediction pred fase stage step class annotation "
    "activity phaseid labelid task taskname action gesture",
    "confidence": "confidence",
    "excluded": "excluded",
    "rate": "fps framerate",
    "start part": "startpart partstart beginpart frompart part videopart filepart",
    "end part": "endpart stoppart partend topart",
}
UNIT_WORDS = {
    "s": "s sec secs second seconds sek sekunden secondes",
    "ms": "ms msec millis millisecond milliseconds",
    "min": "min mins minute minutes minuten",
    "h": "h hr hrs hour hours",
    "frames": "frame frames",
}
UNITS = {word: unit for unit, words in UNIT_WORDS.items() for word in words.split()}
_ROLES = {word: (role, rank) for role, words in HEADERS.items() for rank, word in enumerate(words.split())}
_FILLERS = {"time", "timestamp", "timecode", "name", "of", "at", "no", "nr", "number", "index", "idx", "temps", "de"}
_PREFIX = r"^(int|str|float|ground_?truth)_"
_PATTERNS = {r"h+:mm:ss\S*|ss\.m\w*": "s", r"m+:ss\S*": "mm:ss", r"h+:mm": "hh:mm"}
_MOVERS = {"offset", "shift", "delay", "sync", "origin", "speed", "unit", "units", "part", "chunk", "reel", "disc"}
_LONGEST = 200
_TIMED = ("start", "end", "duration", "moment")


class Column(NamedTuple):
    position: int
    header: str
    unit: str | None = None
    is_moment: bool = False
    """Whether its header, like `time`, does not say that anything starts then."""


def find_columns(header: Sequence[str], tier: str | None = None) -> dict[str, list[Column]]:
    """For each role, the columns that fit it best. More than one means that the header is ambiguous."""
    ranked: dict[str, dict[tuple[bool, bool, int], list[Column]]] = {}
    for position, cell in enumerate(header):
        role, rank, unit = ("phase", -1, None) if tier and _words(cell) == _words(tier) else _meaning(cell)
        if role:
            merit = (unit == "frames", unit != "s", rank)
            ranked.setdefault(role, {}).setdefault(merit, []).append(Column(position, cell.strip(), unit))
    columns = {role: by_merit[min(by_merit)] for role, by_merit in ranked.items()}
    if "moment" in columns:
        columns.setdefault("start", [column._replace(is_moment=True) for column in columns.pop("moment")])
    return columns


def may_move_times(cell: str) -> bool:
    """Whether a header that has no role sounds as if times depend on it."""
    return not _MOVERS.isdisjoint(_words(cell))


def unit_named(cell: str) -> str | None:
    """The unit that a header, or a cell under it, names."""
    for pattern, unit in _PATTERNS.items():
        if re.search(pattern, cell[:_LONGEST], re.IGNORECASE):
            return unit
    return next((UNITS[word] for word in _words(cell) if word in UNITS), None)


@lru_cache
def _meaning(cell: str) -> tuple[str | None, int, str | None]:
    """A header's role, its rank among those of that role, and its unit."""
    if len(cell) > _LONGEST or not any(map(str.isalpha, cell)):
        return None, 0, None
    unit = unit_named(cell)
    words = _words(re.sub("|".join([_PREFIX, r"[(\[\uff08].*", *_PATTERNS]), "", cell, flags=re.IGNORECASE))
    plain = [word for word in words if word not in _FILLERS]
    unitless = [word for word in words if word not in UNITS and (word != "in" or not unit)]
    for spelling in (words, plain, unitless, [word for word in unitless if word not in _FILLERS]):
        role, rank = _ROLES.get("".join(spelling), (None, 0))
        if role in _TIMED:
            return role, rank, unit
        if role and spelling in (words, plain):
            return role, rank, None
    return None, 0, None


def _words(cell: str) -> list[str]:
    """`endFrame` and `End frame` alike give `end, frame`. Accents are dropped."""
    bare = "".join(
        letter for letter in unicodedata.normalize("NFKD", cell[:_LONGEST]) if not unicodedata.combining(letter)
    )
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).lower())
