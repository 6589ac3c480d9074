"""One operation in one video file or in several."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Part, Recording
from alf_surg.video.container import check_duration
from alf_surg.video.fingerprint import file_fingerprint, joint_fingerprint
from alf_surg.video.names import Place
from alf_surg.video.probe import broken_off, probe

LIST_SUFFIX = ".parts"
MAX_LIST_BYTES = 1_000_000
# Only the word "part" joins files. Bare numbers, and "pt" as in patient, are how separate cases are named.
_PART = re.compile(
    r"(?:(?P<name>.*?)(?:[ _.(\[-]+|(?<=[a-z\d])(?=P)))?(?i:part)[ _.-]?(?P<number>\d+)"
    r"(?:[ _-]?(?i:of)[ _-]?(?P<of>\d+)\D*|[)\]]?)"
)


def video_recording(files: Sequence[str | os.PathLike[str]], name: str | None = None) -> Recording:
    """The recording in which these video files play one after another."""
    *earlier, last = (probe(Path(file)) for file in files)
    # A part that was cut keeps the length that it should have, so that no later time shifts.
    parts = [replace(part, duration=max([part.duration, *(cut.end for cut in part.missing)])) for part in earlier]
    parts = _with_absent_parts([*parts, last])
    recording = Recording(name or parts[0].path.stem, tuple(parts), parts_fingerprint(parts))
    check_duration(parts[0].path, recording.duration)
    return recording


def parts_fingerprint(parts: Iterable[Part]) -> str:
    return joint_fingerprint(file_fingerprint(part.path) for part in parts)


def _with_absent_parts(parts: list[Part]) -> list[Part]:
    """Mark the ends at which the files' names say that there was more, as `part 2 of 3` does."""
    first, last = (_PART.fullmatch(part.path.stem) for part in (parts[0], parts[-1]))
    lowest = int(first["number"]) if first else 1
    if lowest > 1:
        warn(f"{parts[0].path}: the parts before it are missing.")
        parts[0] = replace(parts[0], missing=(broken_off(min(1, parts[0].duration)), *parts[0].missing))
    if last and last["of"] and int(last["number"]) + (lowest == 0) < int(last["of"]):
        warn(f"{parts[-1].path}: the parts after it are missing.")
        parts[-1] = replace(parts[-1], missing=(*parts[-1].missing, broken_off(parts[-1].duration)))
    return parts


def group_parts(files: Iterable[Path]) -> list[tuple[Place, list[Path]]]:
    """Gather `op_part1.mp4` and `op_part2.mp4` as `op`. Any other file stands alone."""
    groups: dict[Place | Path, list[Path]] = {}
    for file in files:
        groups.setdefault(_whole(file) or file, []).append(file)
    return [
        (whole if isinstance(whole, Place) and len(group) > 1 else Place.of_file(group[0]), group)
        for whole, group in groups.items()
    ]


def in_part_order(files: Sequence[Path]) -> list[Path]:
    """A group's files by number. A missing part would shift every later time, so it is refused."""
    if len(files) == 1:
        return list(files)
    numbered = sorted((int(match["number"]), file) for file in files if (match := _PART.fullmatch(file.stem)))
    for expected, (number, file) in enumerate(numbered, start=min(1, numbered[0][0])):
        if number != expected:
            problem = f"part {expected} is missing before it" if number > expected else f"part {number} is there twice"
            raise AlfSurgError(f"{file}: {problem}. To join the files as they are, list them in a {LIST_SUFFIX} file.")
    return [file for _, file in numbered]


def listed_parts(listing: Path) -> list[Path]:
    """The files that a `.parts` file names, one a line, relative to itself."""
    if listing.stat().st_size > MAX_LIST_BYTES:
        raise AlfSurgError(f"{listing}: larger than the 1 MB that a list of parts may have.")
    lines = (line.strip() for line in listing.read_text("utf-8-sig", "replace").splitlines())
    files = [listing.parent / line for line in lines if line and not line.startswith("#")]
    if not files:
        raise AlfSurgError(f"{listing}: lists no video file.")
    if missing := next((file for file in files if not file.is_file()), None):
        raise AlfSurgError(f"{listing}: lists {missing}, which is not a file on this machine.")
    return files


def _whole(file: Path) -> Place | None:
    """What a part is a part of. Parts with no name of their own take their folder's."""
    if not (match := _PART.fullmatch(file.stem)):
        return None
    suffix = file.suffix.lower()
    return Place(file.parent, match["name"], suffix) if match["name"] else Place.of_folder(file.parent, suffix)
