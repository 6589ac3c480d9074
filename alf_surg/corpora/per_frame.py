"""Label files with a row a frame, whose rate and phase numbers a corpus's layout settles."""

from dataclasses import replace
from pathlib import Path

from alf_surg.core.procedure import Procedure
from alf_surg.labels.formats import read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.phases import match_phases
from alf_surg.labels.rows import Sheet


def read_frames_file(path: Path, rate: float) -> Sheet:
    return read_file(path, LabelOptions(rate=rate))[0]


def with_names(sheet: Sheet, procedure: Procedure, first_id: int) -> Sheet:
    """Put names for the numbers that count the procedure's phases. Any other label stays, to be refused later."""
    names = match_phases((row.phase for row in sheet.rows), procedure, LabelOptions(first_id=first_id))
    return replace(sheet, rows=[row._replace(phase=names[row.phase] or row.phase) for row in sheet.rows])
