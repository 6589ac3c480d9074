"""Which video a label file means: with or without extension or folders, in any letter case."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from os.path import normpath
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.labels.rows import listed

_EXTENSION = re.compile(
    r"(?<=[^/])\.(mp4|m4v|mov|mkv|avi|webm|mpe?g|m2?ts|ts|wmv|asf|flv|mxf|vob|ogv|3gp|dv|dcm|dicom)$", re.I
)
_ABSOLUTE = re.compile(r"/|[a-z]:/|\.\./", re.IGNORECASE)
_LABEL_WORDS = re.compile(
    r"([-_ .]+(phases?|pred|predictions?|labels?|annotations?|timestamp))+$|^(labels?|annotations?|phases?)[-_ ]", re.I
)
_PLAIN_FOLDER = re.compile(
    r"|\.\.|[a-z]:|(raw[-_ ]?)?(videos?|data|recordings?|media|clips|files)|raw|cases|op(eration)?s|surgeries|uploads?"
    r"|downloads|desktop|documents|movies|mp4|labels?|annotations?"
)
"""Folders whose names say nothing of which operation they hold."""
_HOMES = {"home", "users", "mnt", "media", "volumes"}
"""The folders in these are people and disks."""
_RECORDERS_NAME = re.compile(r"(video|vid|movie|recording|capture|output|clip|endoscope)([-_ ]\D*)?")
_NAMESAKES_COMPARED = 20


class Target(NamedTuple):
    """A recording, and where in it the named file begins."""

    name: str
    offset: float = 0.0


def plain_names(cells: Iterable[str]) -> dict[str, str]:
    """With no recordings to go by: each spelling's name, without the extension and an absolute path's folders."""
    paths = {cell: _path(cell) for cell in cells}
    homes: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for path in paths.values():
        homes[_key(path)[0]].add(_key(path)[1:])
    suffixes = Counter(key for key, _ in {(_key(path), _suffix(path)) for path in paths.values() if _suffix(path)})
    spellings: dict[str, str] = {}
    names = {}
    for cell, path in paths.items():
        name = path if suffixes[_key(path)] > 1 else _EXTENSION.sub("", path)
        if _ABSOLUTE.match(path) and len(homes[_key(path)[0]] - {()}) == 1:
            name = name.rpartition("/")[2]
        names[cell] = spellings.setdefault(_fold(name), name)
    return names


def match_videos(cells: Iterable[str], recordings: Sequence[Recording]) -> dict[str, Target]:
    """The recording that each spelling means. Spellings that mean none are left out, and ambiguous ones refused."""
    known: dict[tuple[str, ...], list[tuple[str, Target]]] = defaultdict(list)
    numbered: dict[tuple[str, ...], list[tuple[str, Target]]] = defaultdict(list)
    places: dict[Target, list[str]] = defaultdict(list)
    for recording in recordings:
        for path, target in _spellings(recording):
            places[target].append(path)
            for depth in range(len(key := _key(path))):
                known[key[: depth + 1]].append((path, target))
        if len(numbers := re.findall(r"\d+", _EXTENSION.sub("", recording.name))) == 1:
            numbered[_key(numbers[0])].append((recording.name, Target(recording.name)))
    claims: dict[tuple[Target, str], dict[str, int]] = defaultdict(dict)
    names = {recording.name for recording in recordings}
    for cell in cells:
        key = _key(path := _path(cell))
        nearest = (known[key[:depth]] for depth in range(len(key), 0, -1) if key[:depth] in known)
        candidates = [
            (other, target)
            for other, target in next(nearest, numbered.get(key, []))[:_NAMESAKES_COMPARED]
            if not any(_contradict(path, place) for place in places[target] if _key(place)[0] == key[0])
        ]
        if cell in names:
            claims[Target(cell), key[0]][cell] = len(key)
        elif candidates:
            target, shared = _likeliest(cell, candidates)
            claims[target, key[0]][cell] = shared
    return {cell: target for (target, _), rivals in claims.items() for cell in _rightful(target, rivals)}


def numbered_alike(first: str, second: str) -> bool:
    """Whether two names differ in their numbers alone, as `case1` and `case2` do."""
    return first != second and re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second)


def named_after(stem: str) -> str:
    """The video that a label file is named after: `video01` for `video01-phase.txt`."""
    return _LABEL_WORDS.sub("", stem) or stem


def _spellings(recording: Recording) -> Iterable[tuple[str, Target]]:
    yield recording.name, Target(recording.name)
    offset = 0.0
    for part in recording.parts:
        yield normpath(part.path.absolute()).replace("\\", "/"), Target(recording.name, offset)
        offset += part.duration


def _contradict(path: str, place: str) -> bool:
    """Whether a labelled path's folders show that it means another file than its namesake at `place`."""
    (name, *own), (_, *other) = _key(path), _key(place)
    mine, theirs = ([folder for folder in each if not _PLAIN_FOLDER.fullmatch(folder)] for each in (own, other))
    if not (differing := next(((one, two) for one, two in zip(mine, theirs, strict=False) if one != two), None)):
        return False
    if (
        not _ABSOLUTE.match(path)
        or path.startswith("../")
        or (mine[0] != theirs[0] and _RECORDERS_NAME.fullmatch(name))
    ):
        return True
    # Annotation tools store the path on the machine that they ran on, so most differences mean that a file was moved.
    at = own.index(differing[0])
    parent = own[at + 1 : at + 2]
    if mine[0] == theirs[0] and _HOMES.intersection(parent):
        return False
    return numbered_alike(*differing) or (parent != [""] and other[at : at + 2] == [differing[1], *parent])


def _likeliest(cell: str, candidates: list[tuple[str, Target]]) -> tuple[Target, int]:
    """The namesake that shares most folders with the cell, then its extension, then its exact spelling."""
    path = _path(cell)
    merits: dict[Target, tuple[int, bool, bool]] = {}
    for other, target in candidates:
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(_key(path), _key(other), strict=False))))
        merit = (shared, bool(_suffix(path)) and _suffix(path) == _suffix(other), _stem(path) == _stem(other))
        merits[target] = max(merit, merits.get(target, merit))
    top = max(merits.values())
    best = [target for target, merit in merits.items() if merit[:2] == top[:2]]
    if len(best) > 1 and len({_stem(other) for other, _ in candidates}) > 1:
        best = [target for target in best if merits[target] == top]
    if len(best) > 1:
        raise AlfSurgError(
            f"the video {cell!r} could be {listed(repr(each.name) for each in best)}. Write one of these."
        )
    return best[0], top[0]


def _rightful(target: Target, rivals: Mapping[str, int]) -> list[str]:
    """Of `monday/op` and `tuesday/op`, only one can be the recording `op`: the one whose folders it has."""
    depths = {cell: len(_key(_path(cell))) for cell in rivals}
    most = max(rivals.values())
    kept = [cell for cell, shared in rivals.items() if shared in (most, depths[cell])]
    deepest = max(kept, key=depths.__getitem__)
    for cell in kept:
        if _key(_path(deepest))[: depths[cell]] != _key(_path(cell)):
            raise AlfSurgError(f"the videos {deepest!r} and {cell!r} could both be the recording {target.name!r}.")
    return kept


def _path(cell: str) -> str:
    """A Windows path or a URL as a plain path. Label Studio keeps the path of a local file in `?d=`."""
    if local := re.match(r"file:(?://[^/]*)?/*(.*)", cell):  # ELAN leaves `#` and `?` as they are
        cell = "/" + unquote(local[1])
    elif address := re.match(r"(?:\w+://[^/]*|(?=/data/local-files/))(.*)", cell):
        url = urlsplit("/" + address[1].lstrip("/"))
        cell = "/" + parse_qs(url.query).get("d", [unquote(url.path)])[0].lstrip("/")
    return cell.replace("\\", "/").removeprefix("./").rstrip("/") or cell


def _key(path: str) -> tuple[str, ...]:
    """The name, then its folders from the nearest. Spreadsheets drop the zeros that lead a number."""
    *folders, name = _fold(_EXTENSION.sub("", path)).split("/")
    return (name.lstrip("0") if name.isdigit() else name.rstrip("."), *reversed(folders))


def _stem(path: str) -> str:
    return _EXTENSION.sub("", path).rpartition("/")[2]


def _suffix(path: str) -> str:
    return match[1].lower() if (match := _EXTENSION.search(path)) else ""


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
