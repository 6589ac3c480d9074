"""A folder as labels: label files at any depth, or else clips with one subfolder a phase."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from natsort import natsorted

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Recording
from alf_surg.labels.formats import SUFFIXES, read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import NotLabelsError, Row, Sheet, listed

# Hidden files, Office's and macOS's litter, a frame folder's rate, and what lies beside Cholec80's phase files.
_LITTER = re.compile(r"\.|~\$|__MACOSX$|fps\.txt$|video\d+-(tool|timestamp)\.txt$")
_DURATIONS = re.compile(r"durations(-\d+)?\.\w+")
"""The table that `predict` writes beside its results. It has no labels, and passes without a note."""


def read_folder(
    folder: Path, recordings: Sequence[Recording] | None, options: LabelOptions
) -> tuple[list[Sheet], Sequence[Recording] | None]:
    """The folder's sheets, and the recordings to bind them to: clips bring their own."""
    sheets, passed_over = [], []
    for path in natsorted(_label_files(folder)):
        try:
            sheets.extend(read_file(path, options))
        except NotLabelsError as error:
            if not _DURATIONS.fullmatch(path.name):
                passed_over.append(str(error))
    if not sheets:
        recordings = _videos_in(folder) if recordings is None else recordings
        sheets = _clips(folder, recordings)
    if not sheets:
        raise AlfSurgError(
            passed_over[0] if passed_over else f"{folder}: holds no label file, and no clips in a subfolder a phase."
        )
    for reason in passed_over:
        warn(f"Passed over {reason}")
    return sheets, recordings


def _label_files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _LITTER.match(name)]
        paths = (Path(parent, name) for name in files if not _LITTER.match(name))
        yield from (path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file())


def _videos_in(folder: Path) -> list[Recording]:
    from alf_surg.video.find import find_recordings  # the decoder is slow to import, and label files do without it

    return find_recordings(folder) if any(path.is_dir() for path in folder.iterdir()) else []


def _clips(folder: Path, recordings: Sequence[Recording]) -> list[Sheet]:
    """Each clip is labelled whole, with the name of the subfolder that it lies in."""
    homes = {home: home.name for home in folder.iterdir() if home.is_dir()}
    phases = {spelling: name for home, name in homes.items() for spelling in (home.absolute(), home.resolve())}
    rows, loose = [], []
    for recording in recordings:
        path = recording.parts[0].path.absolute()
        if phase := next((phases[place] for place in (path, *path.parents) if place in phases), None):
            rows.append(Row(recording.name, 0.0, recording.duration, phase, recording.name))
        elif path.resolve().is_relative_to(folder.resolve()):
            loose.append(recording.name)
    if rows and loose:
        warn(f"{folder}: clips outside a phase's subfolder stay unlabelled: {listed(loose)}.")
    return [Sheet(folder, "folder of clips", rows, noun="clip")] if rows else []
