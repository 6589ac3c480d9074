"""A result that is corrected by hand, as people and their spreadsheets really save it."""

import openpyxl
import pytest

from alf_surg import NOT_SURGERY, Exclusion
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.study.spans import spans_of
from alf_surg.study.study import Study
from tests.study.made_up import edit, guess, recording, rows

SAVED_AS = {
    "as it is": lambda text: text.encode(),
    "Excel, CSV UTF-8": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "German Excel": lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "percent": lambda text: text.replace("0.937", "94%").replace("0.812", "81%").replace("0.9\n", "90%\n").encode(),
    "sorted, with a column": lambda text: "\n".join(f"{row},x" for row in sorted(text.split(), reverse=True)).encode(),
}
EDITS = {
    "nothing": ([], []),
    "both rows of a boundary": ([("0,100,", "0,84,"), ("a,100,", "a,84,")], [(0, 84, "Open"), (84, 400, "Cut")]),
    "one row made longer": ([("100,400,", "100,484,")], [(100, 484, "Cut")]),
    "one row made shorter": ([("100,400,", "100,0:05:00,")], [(100, 300, "Cut"), (300, 400, "Close")]),
    "a later start": ([("a,0,", "a,30,")], [(0, 30, NOT_SURGERY), (30, 100, "Open")]),
    "a phase": ([("Close", "cut")], [(400, 600, "Cut")]),
    "not a phase": ([("Close", "Idle")], [(400, 600, NOT_SURGERY)]),
    "confidence cleared": ([("0.812", "")], [(100, 400, "Cut")]),
    "confidence made 1": ([("0.812", "1")], [(100, 400, "Cut")]),
    "a row added": ([("a,400,", "a,200,210,Open,\na,400,")], [(200, 210, "Open")]),
}


@pytest.mark.filterwarnings("ignore:.*the columns that were added")
@pytest.mark.parametrize("saving", SAVED_AS)
@pytest.mark.parametrize("change", EDITS)
def test_what_was_changed_becomes_a_label_and_nothing_else(study, change, saving):
    (replacements, expected), path = EDITS[change], study.folder / "a.csv"
    edit(path, *replacements)
    path.write_bytes(saved := SAVED_AS[saving](path.read_text()))
    assert spans_of(study.case("a").labels) == expected
    study.save_result("a", guess(20, 590), "refitted")
    assert [row[:3] for row in rows(path) if row[3]] == [label for label in expected if label[2] != NOT_SURGERY]
    assert not expected or saved in [kept.read_bytes() for kept in study.store.rglob("edited/*")]


def test_times_that_a_spreadsheet_rounded_are_no_edit(study):
    study.save_result("a", guess(100.333333, 400.46), "site")
    study.mark("a", 10.46, 20.26, "Cut")
    edit(study.folder / "a.csv", ("100.333333", "100.33"), ("400.46", "400.5"), ("10.46", "10"), ("20.26", "20"))
    assert spans_of(study.case("a").labels) == [(10.46, 20.26, "Cut")]


def test_a_file_that_lay_open_brings_back_no_old_guess_and_removes_no_new_label(study):
    path = study.folder / "a.csv"
    opened = path.read_text()
    study.mark("a", 200, 201, "Open")
    study.save_result("a", guess(250, 450), "refitted")
    path.write_text(opened.replace("400,600,Close", "400,600,Cut"))
    assert spans_of(study.case("a").labels) == [(200, 201, "Open"), (400, 600, "Cut")]


def test_nor_do_its_own_older_labels_cover_newer_ones(study, tmp_path):
    [unrecognized] = study.add([recording(tmp_path / "c.mp4")])
    for name in ("a", unrecognized.name):
        study.mark(name, 0, 100, "Open")
        opened = (path := study.folder / f"{name}.csv").read_text()
        study.mark(name, 50, 60, "Cut"), study.mark(name, 200, 210, "Close")
        path.write_text(f"{opened}{name},500,510,Cut\n")
        assert [span[::2] for span in spans_of(study.case(name).labels)] == [
            (0, "Open"), (50, "Cut"), (60, "Open"), (200, "Close"), (500, "Cut")
        ]  # fmt: skip


def test_an_edit_can_be_edited_back(study):
    for old, new in (("Close,0.9", "Open,"), ("600,Open", "600,Cut"), ("600,Cut", "600,Open")):
        edit(study.folder / "a.csv", (old, new))
        assert spans_of(study.case("a").labels) == [(400, 600, new.removeprefix("600").strip(","))]


def test_deleting_ones_own_row_takes_the_label_away_and_can_be_undone(study):
    study.mark("a", 200, 210, "Open")
    edit(study.folder / "a.csv", ("a,200,210,Open,\n", ""))
    assert not study.case("a").labels.segments
    assert study.undo().what == "Edited a.csv" and (200, 210, "Open", True) in rows(study.folder / "a.csv")


def test_a_result_saved_as_a_workbook_is_read_once_and_left_alone(study):
    book = openpyxl.Workbook()
    for line in (study.folder / "a.csv").read_text().replace("Close", "Cut").splitlines():
        book.active.append([float(cell) if cell[0].isdigit() else cell for cell in line.split(",")])
    book.save(study.folder / "a.xlsx")
    openpyxl.Workbook().save(study.folder / "b.xlsx")
    assert spans_of(study.case("a").labels) == [(400, 600, "Cut")] and not study.case("b").problem
    study.undo()
    assert not Study(study.folder).case("a").labels.segments and (study.folder / "a.xlsx").exists()


def test_a_column_that_cannot_stay_is_kept_aside_with_a_note(study):
    edit(study.folder / "a.csv", ("\n", ",bleeding\n"))
    with pytest.warns(AlfSurgWarning, match=r"edited.1\.csv"):
        study.cases()


def test_an_edited_export_goes_into_the_csv(study):
    study.mark("a", 0, 10, NOT_SURGERY)
    edit(study.folder / "a.vtt", ("\nClose\n", "\nCut\n"))
    assert spans_of(study.case("a").labels) == [(0, 10, NOT_SURGERY), (400, 600, "Cut")]
    assert rows(study.folder / "a.csv")[-1] == (400, 600, "Cut", True)


def test_excluded_rows_are_no_labels_and_give_way_to_one(study):
    blank, glimpse = Exclusion(500, 600, "blank"), Exclusion(200, 208, "outside the body")
    result = guess(100, 400, end=500)
    study.save_result("a", type(result)(**vars(result) | {"excluded": (glimpse, blank)}), "site")
    edit(study.folder / "a.csv", ("0.812", ""), ("400,500,", "400,550,"))
    case = study.case("a")
    assert spans_of(case.labels) == [(100, 400, "Cut"), (400, 550, "Close")]
    assert case.timeline.excluded == (glimpse, Exclusion(550, 600, "blank"))


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ([("Close", "Clsoe")], "row 4: 'Clsoe' is not a phase"),
        ([("0,100,", "0,150,"), ("a,100,", "a,120,")], "rows 2 and 3 overlap"),
        ([("100,400", "100,4oo")], "row 3"),
        ([("a,", "b,")], "has rows about b"),
    ],
)
def test_an_edit_that_cannot_be_read_stays_until_it_is_mended(study, replacements, message):
    path = study.folder / "a.csv"
    before = path.read_text()
    edit(path, *replacements)
    edited = path.read_text()
    study.mark("a", 0, 5, "Open")
    assert message in Study(study.folder).case("a").problem and path.read_text() == edited
    path.write_text(before)
    assert not study.case("a").problem and rows(path)[0] == (0, 5, "Open", True)
