"""Labels as timelines: from a file, a folder of files, or a folder of clips with one subfolder a phase."""

import gc
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from natsort import natsorted

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import NOT_SURGERY, Timeline
from alf_surg.labels.bind import Binding, bind
from alf_surg.labels.formats import SUFFIXES, read_file, read_frame
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import NotLabelsError, Row, Sheet, listed

if TYPE_CHECKING:
    from datasets import Dataset
    from pandas import DataFrame

Labels: TypeAlias = (
    "str | os.PathLike[str] | DataFrame | Dataset | Timeline | Iterable[Timeline] | Mapping[str, Timeline]"
)

ERRORS_SHOWN = 5
# Hidden files, Office's and macOS's litter, a frame folder's rate, and what lies beside Cholec80's phase files.
_LITTER = re.compile(r"\.|~\$|__MACOSX$|fps\.txt$|video\d+-(tool|timestamp)\.txt$")
_STUDY_TABLE = re.compile(r"(durations|phases|comparison)(-\d+)?\.\w+")
"""The tables that a study holds beside its results. They have no labels, and pass without a note."""


def read_labels(
    source: Labels,
    recordings: Sequence[Recording] | None = None,
    procedure: Procedure | None = None,
    options: LabelOptions | None = None,
) -> dict[str, Timeline]:
    """Read a label file, a folder of them or of clips by phase, a DataFrame, a `datasets` split, or timelines.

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
    timelines = {case.name: case.timeline for case in cases if case.segments or case.excluded}
    if cases and not timelines:
        raise AlfSurgError(f"{_title(source)}: labels no time at all.")
    for note in (*about_strangers(source, binding), *(note for case in cases for note in case.notes)):
        warn(note)
    return timelines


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
    source: Labels,
    recordings: Sequence[Recording] | None = None,
    procedure: Procedure | None = None,
    options: LabelOptions | None = None,
) -> Binding:
    """As `read_labels`, but overlaps, overruns and unknown phases are returned with each recording, not raised."""
    options = options or LabelOptions()
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        sheets, recordings = _read_folder(Path(source), recordings, options)
    elif isinstance(source, str | os.PathLike):
        sheets = read_file(Path(source), options)
    elif hasattr(source, "columns") or hasattr(source, "features"):
        sheets = read_frame(source, options)
    elif not (sheets := [_timelines_sheet(source)])[0].rows:
        return Binding([], [])
    if not (sheets := [sheet for sheet in sheets if sheet.rows or sheet.faults]):
        raise AlfSurgError(f"{_title(source)}: holds no labelled rows.")
    binding = bind(sheets, recordings, procedure, options)
    if not binding.cases:
        raise AlfSurgError(
            f"{_title(source)}: no row is about the videos given. "
            f"The labels name {listed(map(repr, binding.strangers))}; "
            f"the videos are {listed(repr(recording.name) for recording in recordings or ()) or 'none'}."
            + " Where a name has folders, they must be the video's."
            * any("/" in name for name in binding.strangers)
        )
    return binding


def about_strangers(source: Labels, binding: Binding) -> list[str]:
    """One note on the videos that have rows but were not given, if there are any."""
    names = listed(dict.fromkeys(binding.strangers))
    return [f"{_title(source)}: rows about videos that were not given are left out: {names}."] if names else []


def _title(source: Labels) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "The labels"


def _timelines_sheet(source: Any) -> Sheet:
    given = [source] if isinstance(source, Timeline) or not isinstance(source, Iterable) else source
    rows = []
    for name, timeline in given.items() if isinstance(given, Mapping) else ((None, each) for each in given):
        if not isinstance(timeline, Timeline):
            raise AlfSurgError(
                "Labels are a path, a DataFrame, one split of a data set, or timelines; "
                f"not a {type(source).__name__} that holds a {type(timeline).__name__}."
            )
        video = timeline.video if name is None else str(name)
        rows += [
            Row(video, each.start, each.end, each.phase, f"at {each.start:g} s", each.confidence) for each in timeline
        ]
        for each in timeline.excluded:
            rows.append(Row(video, each.start, each.end, NOT_SURGERY, f"at {each.start:g} s", reason=each.reason))
    return Sheet(Path("The labels"), "timelines", rows, noun="stretch")


def _read_folder(
    folder: Path, recordings: Sequence[Recording] | None, options: LabelOptions
) -> tuple[list[Sheet], Sequence[Recording] | None]:
    """The folder's sheets, and the recordings to bind them to: clips bring their own."""
    sheets, passed_over = [], []
    for path in natsorted(_label_files(folder)):
        try:
            sheets.extend(read_file(path, options))
        except NotLabelsError as error:
            if not _STUDY_TABLE.fullmatch(path.name):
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
