"""A recording that is stored as numbered pictures."""

import math
import os
import re
import statistics
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Part, Recording
from alf_surg.video.container import check_duration, check_size
from alf_surg.video.decode import Shown
from alf_surg.video.fingerprint import HASHED_BYTES, file_fingerprint, joint_fingerprint
from alf_surg.video.picture import Picture

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_NUMBERED = re.compile(r"(?P<series>(?:[^.].*?)??)(?P<number>\d{1,18})\.(?:jpe?g|png|bmp|tiff?|webp)", re.IGNORECASE)


@dataclass(frozen=True)
class Stills(Part):
    """Pictures in the folder `path`. Each stays on screen until the next. `rate` counts frame numbers a second."""

    files: tuple[str, ...] = field(default=(), repr=False)
    starts: tuple[float, ...] = field(default=(), repr=False)


def numbered_frames(names: Iterable[str]) -> dict[str, dict[int, str]]:
    """File names by series and number: `video01_7.png` is frame 7 of the series `video01_`."""
    series: dict[str, dict[int, str]] = {}
    for name in sorted(names):
        if match := _NUMBERED.fullmatch(name):
            series.setdefault(match["series"], {}).setdefault(int(match["number"]), name)
    return series


def frames_recording(
    folder: str | os.PathLike[str],
    rate: float,
    *,
    frames: Mapping[int, str] | None = None,
    first: int | None = None,
    name: str | None = None,
) -> Recording:
    """A recording in which frame `n` comes at `(n - first) / rate` seconds. Numbers may have gaps.

    `frames` picks one series of `numbered_frames` from a folder that holds several. `first` is the lowest number,
    unless it is given.
    """
    folder = Path(folder)
    if not 0 < rate < math.inf:
        raise AlfSurgError(f"{folder}: a frame rate must be above 0, not {rate}.")
    frames = frames or _only_series(folder)
    numbers = sorted(frames)
    first = numbers[0] if first is None else first
    step = statistics.median_low([later - earlier for earlier, later in pairwise(numbers)] or [1])
    duration = (numbers[-1] + step - first) / rate
    check_duration(folder, duration)
    files = tuple(frames[number] for number in numbers)
    part = Stills(folder, duration, rate, files=files, starts=tuple((number - first) / rate for number in numbers))
    return Recording(name or folder.resolve().name, (part,), _fingerprint(part))


def stills_at(part: Stills, times: Sequence[float]) -> Iterator[Shown]:
    """Each picture that is on screen at one of the rising `times`, once."""
    edges = (-math.inf, *part.starts[1:], math.inf)
    for index in dict.fromkeys(bisect_right(edges, time) - 1 for time in times):
        yield Shown(edges[index], edges[index + 1], _latest_readable(part, index))


def _only_series(folder: Path) -> dict[int, str]:
    series = numbered_frames(path.name for path in folder.glob("*"))
    if len(series) != 1:
        raise AlfSurgError(f"{folder}: should hold one series of numbered pictures, and holds {len(series)}.")
    return series.popitem()[1]


def _fingerprint(part: Stills) -> str:
    """Every picture's time and size, and the content of all or, past 16 MB, of some."""
    try:
        folder = f"{part.path}{os.sep}"
        stats = [os.stat(folder + file) for file in part.files]  # noqa: PTH116 (a third of the time of Path)
        sizes = [stat.st_size for stat in stats]
        step = 1 + sum(sizes) // HASHED_BYTES
        # Uncompressed pictures keep their size whatever they show.
        changed = [stat.st_mtime_ns for stat in stats] if step > 1 and len(set(sizes)) == 1 else []
        contents = (file_fingerprint(part.path / file) for file in part.files[::step])
        return joint_fingerprint([*part.starts, *sizes, *changed, *contents])
    except OSError as error:
        raise AlfSurgError(f"{error.filename}: could not be read: {error.strerror}.") from None


def _latest_readable(part: Stills, index: int) -> Picture:
    """One damaged picture is replaced by the one before it, as in a video."""
    try:
        return _read(part.path / part.files[index])
    except OSError:
        damaged = f"{part.path / part.files[index]}: not a picture that can be read"
    try:
        picture = _read(part.path / part.files[max(0, index - 1)])
    except OSError:
        raise AlfSurgError(f"{damaged}.") from None
    warn(f"{damaged}; the one before it stands in.")
    return picture


def _read(path: Path) -> Picture:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            check_size(path, *image.size)
            upright = ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise AlfSurgError(f"{path}: larger than the limit of 8192x4320.") from None
    if upright.mode.startswith("I;16"):
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return np.array(upright.convert("RGB"))
