"""The commands of the quick start and of the study's page, as written."""

import shlex
import shutil
from pathlib import Path

from alf_surg.backbones import load
from alf_surg.core.pin import DEFAULT_BACKBONE
from tests.study.made_up import table
from tests.test_docs import ROOT, blocks

DAYS = {"operation1": "monday", "operation2": "tuesday", "operation3": "wednesday", "operation4": "thursday"}
PHASES = {"Exposure": "Preparation", "Dissection": "Calot", "Bagging": "Packaging", "Rinsing": "Cleaning"}


def test_from_videos_to_a_table_of_two_groups(cli, sample, tiny_backbone, tmp_path, monkeypatch):
    """A tiny backbone stands in for the default, and the synthetic sample for a user's videos and labels."""
    find, pages = load._find, [ROOT / "docs/index.md", ROOT / "docs/study.md"]
    monkeypatch.setattr(load, "_find", lambda source: find(tiny_backbone if source == DEFAULT_BACKBONE else source))
    monkeypatch.chdir(tmp_path)
    Path("videos").mkdir()
    for video in (*sample.videos.glob("*.mp4"), sample.unseen):
        shutil.copy(video, f"videos/{DAYS[video.stem]}.mp4")
    labels = sample.labels.read_text()
    for old, new in (DAYS | PHASES).items():
        labels = labels.replace(old, new)
    Path("labels.csv").write_text(labels)
    Path("cases.csv").write_text(blocks(pages[0], "text")[-1])

    for line in (line for page in pages for block in blocks(page, "sh") for line in block.splitlines()):
        if line.startswith("alf-surg"):
            status, _, err = cli(*shlex.split(line, comments=True)[1:])
            assert status == 0, (line, err)

    consultant, resident = (row for row in table(Path("study/comparison.csv")) if row["phase"].startswith("Calot"))
    assert (consultant["group"], consultant["recordings"], resident["group"]) == ("consultant", "2", "resident")
    assert float(resident["low"]) < (48 + 45) / 2 - (40 + 36) / 2 < float(resident["high"])
    assert abs(float(consultant["median"]) - 38) < 4 and len(list(Path("clips").iterdir())) == 4
