"""Labels as timelines: from a file, a folder of files, or a folder of clips with one subfolder a phase."""

import gc
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from natsort import natsorted

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.bind import Binding, bind
from alf_surg.labels.formats import SUFFIXES, read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import NotLabelsError, Row, Sheet, listed

ERRORS_SHOWN = 5
# Hidden files, Office's and macOS's litter, a frame folder's rate, and what lies beside Cholec80's phase files.
_LITTER = re.compile(r"\.|~\$|__MACOSX$|fps\.txt$|video\d+-(tool|timestamp)\.txt$")
_DURATIONS = re.compile(r"durations(-\d+)?\.\w+")
"""The table that `predict` writes beside its results. It has no labels, and passes without a note."""


def read_labels(
    source: str | os.PathLike[str],
    recordings: Sequence[Recording] | None = None,
    procedure: Procedure | None = None,
    options: LabelOptions | None = None,
) -> dict[str, Timeline]:
    """Read a label file, a folder of them, or a folder of clips with one subfolder a phase.

    With `recordings`, timelines are keyed by `Recording.name` and checked against each one's length. With a
    `procedure`, phases get its spelling and any other name is refused.
    """
    cases, _ = binding = inspect_labels(source, recordings, procedure, options)
    if errors := [error for case in cases for error in case.errors]:
        more = (
            [f"There are {len(errors)} problems in all. `alf-surg check` lists them by recording."]
            if len(errors) > ERRORS_SHOWN
            else []
        )
        raise AlfSurgError("\n".join(errors[:ERRORS_SHOWN] + more))
    if not any(case.segments for case in cases):
        raise AlfSurgError(f"{source}: labels no time at all: every row ends where it starts.")
    for note in (*about_strangers(source, binding), *(note for case in cases for note in case.notes)):
        warn(note)
    return {case.name: case.timeline for case in cases if case.segments}


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Rows form no cycles, and searching a million of them again and again would take a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_garbage_collection()
def inspect_labels(
    source: str | os.PathLike[str],
    recordings: Sequence[Recording] | None = None,
    procedure: Procedure | None = None,
    options: LabelOptions | None = None,
) -> Binding:
    """As `read_labels`, but overlaps, overruns and unknown phases are returned with each recording, not raised."""
    path, options = Path(source), options or LabelOptions()
    if path.is_dir():
        sheets, recordings = _read_folder(path, recordings, options)
    else:
        sheets = read_file(path, options)
    if not (sheets := [sheet for sheet in sheets if sheet.rows]):
        raise AlfSurgError(f"{source}: holds no labelled rows.")
    binding = bind(sheets, recordings, procedure, options.first_id)
    if not binding.cases:
        raise AlfSurgError(
            f"{source}: no row is about the videos given. The labels name {listed(map(repr, binding.strangers))}; "
            f"the videos are {listed(repr(recording.name) for recording in recordings or ()) or 'none'}."
        )
    return binding


def about_strangers(source: str | os.PathLike[str], binding: Binding) -> list[str]:
    """One note on the videos that have rows but were not given, if there are any."""
    names = listed(dict.fromkeys(binding.strangers))
    return [f"{source}: rows about videos that were not given are left out: {names}."] if names else []


def _read_folder(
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
