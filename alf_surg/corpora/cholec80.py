"""Cholec80: 80 cholecystectomies from Strasbourg (Twinanda et al. 2016)."""

from itertools import groupby
from pathlib import Path

from alf_surg.core.procedure import Procedure
from alf_surg.corpora.layout import Layout, consecutive
from alf_surg.corpora.per_frame import read_frames_file, with_names
from alf_surg.labels.formats.text import read_bytes
from alf_surg.labels.rows import Row, Sheet

NAME = "video{:02}"
RATE = 25


def _read(paths: list[Path]) -> list[Sheet]:
    """The release names a phase for each frame at 25 fps. SurgVLP's tables number them 1 to 7, once a second."""
    if paths[0].suffix.lower() == ".txt":
        return [_as_released(path) or read_frames_file(path, rate=RATE) for path in paths]
    procedure = Procedure.load(CHOLEC80.procedure)
    return [with_names(read_frames_file(path, rate=1), procedure, first_id=1) for path in paths]


def _as_released(path: Path) -> Sheet | None:
    """A quick way through the release's 4.6 million rows, for a file that has one line for each frame from 0."""
    words = read_bytes(path).decode(errors="replace").split()
    frames, phases = words[2::2], words[3::2]
    if words[:2] != ["Frame", "Phase"] or frames != list(map(str, range(len(phases)))):
        return None
    rows, start = [], 0
    for phase, run in groupby(phases):
        rows.append(Row("", start, end := start + len(list(run)), phase, start + 2))
        start = end
    return Sheet(path, "Cholec80", rows, "frames", step=1).at_rate(RATE)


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
