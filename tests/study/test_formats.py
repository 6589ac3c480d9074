"""Studies as each version stored them, from synthetic operations. They are never made again."""

import shutil
from pathlib import Path

import pytest

from alf_surg import NOT_SURGERY, AlfSurgError, Study
from alf_surg.api.report import report
from alf_surg.study.spans import spans_of
from tests.study.made_up import edit, recording, rows, table


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copytree(Path(__file__).parents[1] / "formats" / name, tmp_path / name)


def test_a_folder_of_results_opens_unchanged(stored):
    folder = stored("study-1")
    before = {path: path.read_bytes() for path in folder.glob("*.csv")}
    written = report(folder)
    assert {path: path.read_bytes() for path in before} == before and written.page.name == "index.html"
    case = Study(folder).case("operation4")
    assert case.adapter.startswith("synthetic") and not case.labels.segments
    assert [(row.start, row.end) for row in case.timeline.doubtful] == [(67, 68)]


def test_its_corrections_are_labels_even_where_they_kept_their_confidence(stored, tmp_path):
    folder = stored("study-1")
    edit(folder / "operation4.csv", (",67,", ",70,"))
    edit(folder / "operation1.vtt", ("\nRinsing\n", "\nBagging\n"))
    report(folder)
    assert [(row["Dissection"], row["Rinsing"]) for row in table(folder / "durations.csv")] == [
        ("40", "0"),
        ("48", "26"),
    ]
    videos = [recording(tmp_path / "operation4.mp4", seconds=140), recording(tmp_path / "operation1.mp4", seconds=999)]
    same, other = Study(folder).add(videos)
    assert spans_of(same.labels) == [(22, 70, "Dissection"), (70, 93, "Clipping")]
    assert other.name == "operation1-2" and not other.labels.segments


def test_its_videos_are_known_under_new_names_and_a_backup_is_no_recording(stored, tmp_path):
    folder = stored("study-1")
    shutil.copytree(folder, folder / "backup", ignore=shutil.ignore_patterns(".*"))
    Study(folder).add([recording(tmp_path / "renamed.mp4", "b8ef99adbb6da0b68b7553ed0c509898", 140)])
    assert [case.name for case in Study(folder).cases()] == ["operation1", "renamed"]


def test_study_2(stored):
    study = Study(stored("study-2"))
    case = study.case("a")
    assert spans_of(case.labels) == [(0, 10, NOT_SURGERY), (90, 150, "Dissect")] and case.adapter == "site"
    assert case.timeline.durations() == {"Open": 80, "Dissect": 310, "Close": 200}
    assert case.durations["Close"].interval == pytest.approx((186, 214), abs=3)
    assert study.redo().what == "Close, 6:20 to 6:40" and rows(study.folder / "a.csv")[-2] == (380, 400, "Close", True)


def test_a_newer_study_is_refused(stored):
    edit((folder := stored("study-2")) / ".alf-surg/history.jsonl", ('"format_version": 2', '"format_version": 3'))
    with pytest.raises(AlfSurgError, match="needs a newer alf-surg"):
        Study(folder)
