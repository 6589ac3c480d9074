"""Cholec80: 80 cholecystectomies from Strasbourg (Twinanda et al. 2016)."""

from pathlib import Path

from alf_surg.core.procedure import Procedure
from alf_surg.corpora.layout import Layout, consecutive
from alf_surg.corpora.per_frame import read_frames_file, with_names
from alf_surg.labels.rows import Sheet

NAME = "video{:02}"


def _read(paths: list[Path]) -> list[Sheet]:
    """The release names a phase for each frame at 25 fps. SurgVLP's tables number them 1 to 7, once a second."""
    if paths[0].suffix.lower() == ".txt":
        return [read_frames_file(path, rate=25) for path in paths]
    procedure = Procedure.load(CHOLEC80.procedure)
    return [with_names(read_frames_file(path, rate=1), procedure, first_id=1) for path in paths]


CHOLEC80 = Layout(
    title="Cholec80",
    procedure="cholecystectomy",
    name=NAME,
    operations=80,
    media=r"(?:video)?(\d{1,2})",
    label_files=(r"video(\d+)-phase\.txt", r"video(\d+)\.csv"),
    expected="video01-phase.txt or video01.csv, and video01.mp4 or its frames",
    source="Request it from CAMMA, at https://camma.unistra.fr/datasets/.",
    read=_read,
    splits={
        "40/8/32": consecutive(NAME, 40, 8, 32),
        "40/40": consecutive(NAME, 40, 0, 40),
        "32/8/40": consecutive(NAME, 32, 8, 40),
    },
)
