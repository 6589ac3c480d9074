"""Labels, in any supported form, as timelines."""

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.bind import Binding, bind
from alf_surg.labels.folder import read_folder
from alf_surg.labels.formats import read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import listed

ERRORS_SHOWN = 5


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
        sheets, recordings = read_folder(path, recordings, options)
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
