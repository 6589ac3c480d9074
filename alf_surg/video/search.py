"""Looking through a folder for video files and series of numbered frames."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.video.container import SUFFIXES
from alf_surg.video.dicom import has_many_frames, holds_video, is_dicom
from alf_surg.video.parts import LIST_SUFFIX
from alf_surg.video.stills import numbered_frames

RATE_FILE = "fps.txt"
_STATED_RATE = re.compile(r"(?P<path>.*)@(?P<rate>\d+(?:\.\d+)?)fps", re.IGNORECASE)
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".7z", ".rar")
_UNREAD_SUFFIXES = frozenset({
    ".264", ".265", ".braw", ".dav", ".h264", ".h265", ".hevc", ".m2v", ".m3u8", ".mjpeg", ".mjpg", ".rm", ".rmvb",
})  # fmt: skip
_PLAINLY_OTHER = frozenset({".avif", ".bmp", ".heic", ".jpeg", ".jpg", ".m4a", ".png", ".tif", ".tiff", ".webp"})
# MP4 and QuickTime, Matroska, AVI, Windows Media, MXF, Flash, YUV4MPEG, MPEG program and transport streams.
_VIDEO_START = re.compile(
    rb"(?s)....(ftyp|moov)|\x1aE\xdf\xa3|RIFF....AVI|0&\xb2u|\x06\x0e\+4|FLV\x01|YUV4MPEG|\0\0\x01[\xb3\xba]|G[\0@A].{186}G"
)
_MOST_NAMED = 20


class Series(NamedTuple):
    """Numbered frames whose rate is known."""

    folder: Path
    name: str
    """Empty for a folder's only series, which is named after the folder."""
    frames: dict[int, str]
    rate: float


class Found(NamedTuple):
    files: list[Path]
    series: list[Series]


def search(video: str | os.PathLike[str], fail: Callable[[AlfSurgError], None]) -> Found:
    """What a path holds. `FOLDER@25fps` states the rate of the frames in it. Unreadable subfolders go to `fail`."""
    path, rate = Path(os.path.expanduser(video)), None  # noqa: PTH111 (Path's refuses a file called ~op.mp4)
    if stated := _STATED_RATE.fullmatch(str(path)):
        path, rate = path if path.exists() else Path(stated["path"]), float(stated["rate"])
    if path.is_dir():
        return _search_folder(path, rate, fail)
    if "://" in str(video):
        raise AlfSurgError(f"{video}: network addresses are never opened. Give a file or a folder.")
    if not path.is_file():
        raise AlfSurgError(f"{path}: no such file or folder.")
    if problem := _packed([path]):
        raise AlfSurgError(problem)
    return Found([path], [])


def _search_folder(root: Path, rate: float | None, fail: Callable[[AlfSurgError], None]) -> Found:
    found = Found([], [])
    unrated: list[Path] = []
    others: list[Path] = []
    passed_over: list[Path] = []
    for folder, names in _walk(root, fail):
        verdicts = {name: _is_video(folder, name) for name in names}
        passed_over += natsorted(folder / name for name, verdict in verdicts.items() if verdict is None)
        if videos := natsorted(filter(verdicts.get, names)):
            found.files.extend(folder / name for name in videos)  # pictures beside videos are thumbnails
        elif not (series := {name: frames for name, frames in numbered_frames(names).items() if len(frames) > 1}):
            others += (folder / name for name in names)
        elif (known := _rate_on_file(folder) if rate is None else rate) is None:
            unrated.append(folder)
        else:
            for name, frames in natsorted(series.items(), key=lambda entry: entry[0]):
                found.series.append(Series(folder, name.strip(" _-.") if len(series) > 1 else "", frames, known))
    if not (found.files or found.series):
        nothing = _name_all(passed_over) or f"{root}: holds no video file and no folder of numbered frames."
        raise AlfSurgError(_ask_for_rate(root, unrated) if unrated else _packed(others) or nothing)
    if unrated:
        warn(f"{_ask_for_rate(root, unrated)} They are left out.")
    if passed_over:
        warn(_name_all(passed_over))
    return found


def _is_video(folder: Path, name: str) -> bool | None:
    """`None` for a file that is not taken, though its name or its first bytes are those of a recording."""
    suffix = name[name.rfind(".") :].lower()
    if suffix in SUFFIXES or suffix == LIST_SUFFIX:
        return True
    if suffix in _UNREAD_SUFFIXES:
        return None
    if suffix in _PLAINLY_OTHER or not (path := folder / name).is_file():
        return False
    try:
        if is_dicom(path):
            return holds_video(path) or (None if has_many_frames(path) else False)
        with path.open("rb") as file:
            return None if _VIDEO_START.match(file.read(400)) else False
    except OSError:
        return None


def _name_all(files: Sequence[Path]) -> str:
    if not files:
        return ""
    names = ", ".join(map(str, files[:_MOST_NAMED])) + f" and {len(files) - _MOST_NAMED} more" * (
        len(files) > _MOST_NAMED
    )
    return (
        f"{names}: passed over, but may hold a recording. "
        "Name such a file itself to have it read or be told why it cannot be, or convert it to MP4."
    )


def _walk(root: Path, fail: Callable[[AlfSurgError], None]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, links followed, with its files. Hidden ones are skipped, and so is what macOS adds to a zip."""

    def unreadable(error: OSError) -> None:
        if Path(error.filename).name not in ("lost+found", "System Volume Information"):
            fail(AlfSurgError(f"{error.filename}: could not be read: {error.strerror}."))

    seen: set[Path] = set()
    for folder, subfolders, names in os.walk(root, onerror=unreadable, followlinks=True):
        if (real := Path(folder).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = natsorted(name for name in subfolders if not name.startswith((".", "__MACOSX", "$RECYCLE")))
        yield Path(folder), [name for name in names if not name.startswith(".")]


def _rate_on_file(folder: Path) -> float | None:
    """The number in an `fps.txt` in the folder or in the one above it."""
    for file in (folder / RATE_FILE, folder.resolve().parent / RATE_FILE):
        if file.is_file():
            try:
                return float(file.read_text("utf-8-sig").lower().replace("fps", "").replace(",", "."))
            except ValueError:
                raise AlfSurgError(f"{file}: should hold one number, the frames a second.") from None
    return None


def _ask_for_rate(root: Path, folders: Sequence[Path]) -> str:
    more = f" and {len(folders) - 1} more" if len(folders) > 1 else ""
    return (
        f"{folders[0]}{more}: numbered frames do not say their frame rate. Give the folder as {root}@1fps "
        f"(with the true rate), or put the number in a file called {RATE_FILE} beside the frames."
    )


def _packed(files: Sequence[Path]) -> str | None:
    """What to tell someone whose videos are still inside something else."""
    for file in files:
        if file.name.lower().endswith(_ARCHIVES):
            return f"{file}: an archive. Unpack it, and give the folder of videos or frames."
        if ".tfrecord" in file.name.lower():
            return f"{file}: a TFRecord file, which is not read. Give the videos, or folders of numbered frames."
    return None
