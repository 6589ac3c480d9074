"""A study's tables and its comparison of groups."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

from alf_surg import AlfSurgError, Exclusion, Segment, read_labels
from alf_surg.api.report import report
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.study.comparison import Sample, difference
from alf_surg.study.outliers import unusual
from alf_surg.study.study import Study
from tests.study.made_up import PROCEDURE, edit, guess, recording, table

CUTS = {"op1": 300, "op2": 320, "op3": 310, "op4": 400, "op5": 440, "op6": 420}
CASES = "file,surgeon\nop1.mp4,Senior\nop2.mp4,senior \nOP3,Senior\nop4.mp4,Junior\nop5.mp4,Junior\nop6.mp4,Junior\n"


@pytest.fixture
def six(tmp_path):
    study = Study(tmp_path / "study")
    study.learn_phases(PROCEDURE)
    for case in study.add([recording(tmp_path / f"{name}.mp4") for name in CUTS]):
        study.save_result(case.id, guess(100, 100 + CUTS[case.name], doubt=3), "site")
    (tmp_path / "cases.csv").write_text(CASES)
    return study


def cut(study, name):
    return [row for row in table(study.folder / name) if row["phase"] == "Cut"]


def test_groups_are_compared_and_a_correction_counts(cli, six, tmp_path):
    edit(six.folder / "op6.csv", ("100,520,", "100,530,"))
    status, out, _ = cli("report", six.folder, "--cases", tmp_path / "cases.csv", "--by", "Surgeon")
    senior, junior = cut(six, "comparison.csv")
    assert status == 0 and "+2:00" in out
    assert list(senior.values()) == ["Cut", "Senior", "3", "305", "310", "315", "", "", ""]
    assert (junior["median"], junior["difference"]) == ("430", "120") and 60 < float(junior["low"]) < 120
    first, *_, last = cut(six, "phases.csv")
    assert float(first["high"]) - float(first["low"]) == pytest.approx(2 * 1.645 * 3 * 2**0.5, rel=0.15)
    assert (last["group"], last["duration"], last["low"], last["checked"]) == ("Junior", "430", "430", "430")
    assert table(six.folder / "durations.csv")[-1]["Cut"] == "430"
    assert set(read_labels(six.folder)) == set(CUTS)


def test_the_grouping_is_remembered_until_it_is_ended(six, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Cases of 2024"], [], ["id", "BMI", "Video", "Surgeon"], [2, 3, "op1", "A"], [1, 4, "op2", "B"]]:
        book.active.append(row)
    book.save(tmp_path / "cases.xlsx")
    report(six, cases=tmp_path / "cases.xlsx", by="surgeon")
    again = report(six.folder)
    assert [each.group for each in again.measures["Cut"]] == ["A", "B"] and "no Surgeon" in again.left_out["op3"]
    assert again.measures["Cut"][1][3:] == (20, None)
    assert not report(six, by="").left_out and not (six.folder / "comparison.csv").exists()


@pytest.mark.parametrize(
    ("text", "by", "message"),
    [
        (CASES, "hospital", "no column 'hospital'. Choose with --by: 'surgeon'"),
        (CASES + "op1,Junior\n", None, "has op1 twice"),
        ("a,b\n1,2\n", "b", "no column names this study's recordings"),
    ],
)
def test_a_table_of_cases_that_cannot_be_used_is_named(six, tmp_path, text, by, message):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(AlfSurgError, match=message):
        report(six, cases=tmp_path / "cases.csv", by=by)


def test_every_table_names_what_is_left_out(six, tmp_path):
    (tmp_path / "broken.mp4").touch()
    six.leave_out({tmp_path / "broken.mp4": "Not a video."})
    six.add([recording(tmp_path / "new.mp4")])
    six.save_result("op1", replace(guess(10, 20), unfamiliar=True), "site")
    six.save_result("op2", replace(guess(100, 420, 500), excluded=(Exclusion(500, 600, "blank"),)), "site")
    edit(six.folder / "op6.csv", ("Close", "Clsoe"))
    written = report(six)
    assert written.measures["Cut"][0].seconds == [320, 310, 400, 440]
    for name in ("durations.csv", "phases.csv"):
        reasons = {row["video"]: row["left_out"] for row in table(six.folder / name)}
        assert len(reasons) == 8 and {name for name, why in reasons.items() if why} == {"broken", "new", "op1", "op6"}
    wide = {row["video"]: row for row in table(six.folder / "durations.csv")}
    assert (wide["op2"]["total_seconds"], wide["op2"]["excluded_seconds"], wide["op6"]["Cut"]) == ("600", "100", "")
    assert "Not a video." in written.page.read_text() and "blank" in (six.folder / "op2.html").read_text()


def test_tables_and_pages_replace_only_themselves(six, tmp_path):
    six.save_result(six.add([recording(tmp_path / "Index.mp4")])[0].id, guess(100, 400), "site")
    assert [path.name for path in (report(six).page, *report(six).tables)] == [
        "index-2.html",
        "durations.csv",
        "phases.csv",
    ]
    edit(six.folder / "durations.csv", ("\n", ",mine\n"))
    (six.folder / "op1.html").write_text("mine")
    with pytest.warns(AlfSurgWarning, match="op1.html"):
        assert report(six).tables[0].name == "durations-2.csv"
    assert all("mine" in (six.folder / name).read_text() for name in ("durations.csv", "op1.html"))


def test_a_copy_of_only_the_csvs_is_the_same_study(six, tmp_path):
    six.mark("op1", 0, 150, "Open")
    before = report(six).measures
    (tmp_path / "copy").mkdir()
    for path in six.folder.glob("op*.csv"):
        shutil.copy(path, tmp_path / "copy")
    assert report(tmp_path / "copy").measures == before
    assert Study(tmp_path / "copy").case("op1").labels.segments == (Segment(0, 150, "Open"),)
    assert cut(Study(tmp_path / "copy"), "phases.csv")[0]["low"] == ""


def test_a_folder_that_is_no_study_is_left_alone(tmp_path):
    with pytest.raises(AlfSurgError, match="is not a study"):
        report(tmp_path)
    assert not list(tmp_path.iterdir())


def test_unusual_lengths_and_orders_are_found(six):
    six.mark("op1", 30, 400, "Close"), six.mark("op1", 400, 410, "Cut")
    six.mark("op2", 0, 100, "Cut")
    assert unusual(six.cases(), PROCEDURE) == {
        "op1": [
            "Open takes 0:30, where the median is 1:40",
            "Cut takes 0:10, where the median is 6:50",
            "Cut comes after Close",
        ],
        "op2": ["No Open"],
    }


@pytest.mark.parametrize(("size", "doubt"), [(2, 0.0), (12, 0.0), (12, 400.0)])
def test_the_interval_of_a_difference_holds_the_truth_nine_times_in_ten(size, doubt):
    random = np.random.default_rng(size)

    def group(median):
        seen = median * random.lognormal(0, 0.3, size) + random.normal(0, doubt, size)
        return Sample(seen, seen[:, None] + random.normal(0, doubt, (size, 200)))

    intervals = np.array([difference(group(900), group(1200))[1] for _ in range(200)])
    assert 0.82 <= np.mean((intervals[:, 0] <= 300) & (intervals[:, 1] >= 300)) < 1


def test_the_models_doubt_widens_the_interval():
    seconds = np.array([600.0, 610, 620, 630, 640])
    sure, unsure = (Sample(seconds, seconds[:, None] + np.linspace(-doubt, doubt, 200)) for doubt in (0, 300))
    assert np.ptp(difference(sure, unsure)[1]) > 3 * np.ptp(difference(sure, sure)[1])


def test_a_report_loads_no_model(six):
    script = "import sys; from alf_surg.api.report import report; report(sys.argv[1]); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, six.folder], text=True) == "False\n"
