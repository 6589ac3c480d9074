"""`alf-surg check`: look over recordings and labels before a long run, with no model."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import clock
from alf_surg.labels.bind import Binding, Case
from alf_surg.labels.contact_sheet import Strip, take_strip, write_contact_sheet
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels, about_strangers, inspect_labels
from alf_surg.labels.rows import listed
from alf_surg.labels.summary import Examples, RecordingSummary, count_examples, reversed_everywhere, summarize
from alf_surg.video.copies import originals
from alf_surg.video.find import Videos, find_recordings
from alf_surg.video.survey import GAP, survey

MAX_STRIPS = 24
"""A contact sheet shows this many recordings at most, evenly spread."""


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
    labels: "Labels | None" = None,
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
    summaries = []
    for done, recording in enumerate(recordings, start=1):
        case = cases.get(recording.name) or Case(recording.name, recording, [])
        _add_faults(case, recording)
        summaries.append(summarize(recording, case, known))
        progress("Looking for damage", done, len(recordings))
    examples = count_examples(binding.cases, known) if cases else {}
    notes = about_strangers("" if labels is None else labels, binding) + _copies(recordings)
    if known:
        errors += reversed_everywhere(binding.cases, known)
    if absent := [phase for phase, count in examples.items() if not count.stretches]:
        notes.append(f"No example of {listed(absent, len(absent))}: an adapter would not know these.")
    if cases and len(examples) - len(absent) < 2:
        errors.append("Fitting needs examples of at least two phases.")

    sheet = None
    if out and (strips := _strips(summaries, errors, progress)):
        try:
            write_contact_sheet(strips, out)
            sheet = Path(out)
        except AlfSurgError as error:  # as on a read-only disk, which is no fault of the data
            notes.append(f"{error} Choose another place for the contact sheet with --out.")
    return Checkup(tuple(summaries), examples, tuple(errors), tuple(notes), sheet)


def _add_faults(case: Case, recording: Recording) -> None:
    """A gap may be a recorder's pause. Damage is a problem, since another copy of the file may be whole."""
    try:
        for fault in survey(recording).faults:
            told = f"{recording.name}, {clock(fault.start)}-{clock(fault.end)}: {fault.reason}. Results leave it out."
            (case.notes if fault.reason == GAP else case.errors).append(told)
    except AlfSurgError as error:
        case.errors.append(str(error))


def _copies(recordings: Sequence[Recording]) -> list[str]:
    firsts = originals(recordings).items()
    return [f"{name} is a copy of {first.name}. They count as one." for name, first in firsts if name != first.name]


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
