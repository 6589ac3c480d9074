"""`alf-surg check`: look over recordings and labels before a long run, with no model."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.labels.bind import Binding
from alf_surg.labels.contact_sheet import Strip, take_strip, write_contact_sheet
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import about_strangers, inspect_labels
from alf_surg.labels.rows import listed
from alf_surg.labels.summary import Examples, RecordingSummary, count_examples, summarise
from alf_surg.video.find import Videos, find_recordings

MAX_STRIPS = 24
"""A contact sheet shows this many recordings at most, evenly spread, so that an archive takes seconds too."""


@dataclass(frozen=True)
class Checkup:
    recordings: tuple[RecordingSummary, ...]
    examples: dict[str, Examples]
    errors: tuple[str, ...]
    """What is wrong beyond one recording's labels: a file that cannot be read, too few phases."""
    notes: tuple[str, ...]
    contact_sheet: Path | None

    @property
    def problems(self) -> tuple[str, ...]:
        """Every error, the recordings' own included."""
        return (*self.errors, *(error for summary in self.recordings for error in summary.errors))


def check(
    videos: Videos,
    labels: str | os.PathLike[str] | None = None,
    *,
    procedure: str | os.PathLike[str] | Procedure | None = None,
    out: str | os.PathLike[str] | None = None,
    label_options: LabelOptions | None = None,
    progress: Progress = silent,
) -> Checkup:
    """Find all that is wrong with the data, rather than the first thing. `out` is where to put a contact sheet."""
    errors: list[str] = []
    known = Procedure.load(procedure) if procedure else None
    recordings = find_recordings(videos, on_error=lambda error: errors.append(str(error)))
    if not recordings:
        raise AlfSurgError("\n".join(errors) or "No video was given.")
    binding = Binding([], [])
    if labels is not None:
        try:
            binding = inspect_labels(labels, recordings, known, label_options)
        except AlfSurgError as error:
            errors.append(str(error))

    cases = {case.name: case for case in binding.cases}
    summaries = tuple(summarise(recording, cases.get(recording.name)) for recording in recordings)
    examples = count_examples(binding.cases, known) if cases else {}
    notes = about_strangers(labels or "", binding)
    if absent := [phase for phase, count in examples.items() if not count.stretches]:
        notes.append(f"No example of {listed(absent, len(absent))}: an adapter would not know these.")
    if cases and len(examples) - len(absent) < 2:
        errors.append(f"{labels}: fitting needs examples of at least two phases.")

    sheet = None
    if out and (strips := _strips(summaries, errors, progress)):
        try:
            write_contact_sheet(strips, out)
            sheet = Path(out)
        except AlfSurgError as error:  # as on a read-only disk, which is no fault of the data
            notes.append(f"{error} Choose another place for the contact sheet with --out.")
    return Checkup(summaries, examples, tuple(errors), tuple(notes), sheet)


def _strips(summaries: Sequence[RecordingSummary], errors: list[str], progress: Progress) -> list[Strip]:
    """A recording that opens but cannot be decoded adds to `errors`."""
    shown, strips = summaries[:: math.ceil(len(summaries) / MAX_STRIPS)], []
    for done, summary in enumerate(shown, start=1):
        try:
            strips.append(take_strip(summary.recording, summary.labels))
        except AlfSurgError as error:
            errors.append(str(error))
        progress("Drawing the contact sheet", done, len(shown))
    return strips
