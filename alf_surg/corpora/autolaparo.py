"""AutoLaparo: 21 laparoscopic hysterectomies (Wang et al. 2022)."""

from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.corpora.layout import Layout, consecutive
from alf_surg.corpora.per_frame import read_frames_file, with_names
from alf_surg.labels.rows import Sheet

NAME = "{:02}"


def _read(paths: list[Path]) -> list[Sheet]:
    """One row a second. Some copies number the phases 0 to 6 and others 1 to 7, which only all files together show."""
    sheets = [read_frames_file(path, rate=1) for path in paths]
    ids = {row.phase for sheet in sheets for row in sheet.rows}
    if ("0" in ids) == ("7" in ids) and any(map(str.isdigit, ids)):
        raise AlfSurgError(
            f"{paths[0].parent}: the phases could be numbered 0 to 6 or 1 to 7, as the labels use "
            f"{'both 0 and 7' if '0' in ids else 'neither 0 nor 7'}. Give all the label files of one release."
        )
    procedure = Procedure.load(AUTOLAPARO.procedure)
    return [with_names(sheet, procedure, first_id=0 if "0" in ids else 1) for sheet in sheets]


AUTOLAPARO = Layout(
    title="AutoLaparo",
    procedure="hysterectomy",
    name=NAME,
    operations=21,
    media=r"(\d{1,2})",
    label_files=(r"label_(\d+)\.txt", r"(\d{2})\.csv"),
    expected="label_01.txt or 01.csv, and 01.mp4 or its frames",
    source="Request its workflow task at https://autolaparo.github.io.",
    read=_read,
    splits={"10/4/7": consecutive(NAME, 10, 4, 7)},
)
