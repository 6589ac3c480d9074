"""Oversized and malformed files are refused with a message."""

import io
import pickle
import zipfile

import openpyxl
import pytest

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels import bind
from alf_surg.labels.formats import text
from alf_surg.labels.read import read_labels
from alf_surg.video import container
from benchmarks.fuzz_labels import fuzz


def workbook(cell="A1"):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[cell] = "start", "end"
    book.save(data := io.BytesIO())
    return data


def test_labels_may_last_as_long_as_a_recording():
    assert bind.MAX_HOURS == container.MAX_HOURS


def test_too_many_bytes(tmp_path):
    with (path := tmp_path / "labels.csv").open("wb") as file:
        file.truncate(text.MAX_BYTES + 1)
    with pytest.raises(AlfSurgError, match="larger than the 200 MB"):
        read_labels(path)


def test_too_many_rows(read):
    with pytest.raises(AlfSurgError, match="more than the 2,000,000 rows"):
        read("start,phase\n" + "1,A\n" * (text.MAX_ROWS + 1))


@pytest.mark.parametrize("entity", ['"aaaa"', 'SYSTEM "other.txt"'])
def test_xml_entities(read, entity):
    with pytest.raises(AlfSurgError, match="declares XML entities"):
        read(f"<!DOCTYPE a [<!ENTITY e {entity}>]><ANNOTATION_DOCUMENT>&e;</ANNOTATION_DOCUMENT>", name="a.eaf")


def test_a_workbook_that_unpacks_far_beyond_its_size(read):
    with zipfile.ZipFile(data := workbook(), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", b" " * 20_000_000)
    with pytest.raises(AlfSurgError, match="would unpack to 20 MB"):
        read(data.getvalue(), name="labels.xlsx")


def test_a_workbook_with_a_cell_in_its_far_corner(read):
    with pytest.raises(AlfSurgError, match="spans more than 20,000,000 cells"):
        read(workbook("XFD1048576").getvalue(), name="labels.xlsx")


@pytest.mark.parametrize(("member", "message"), [("labels.csv", "Unpack it"), ("content.xml", "Save it as .xlsx")])
def test_other_archives_are_not_opened(read, member, message):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(member, "")
    with pytest.raises(AlfSurgError, match=message):
        read(data.getvalue(), name="labels.zip")


def test_a_pickle_is_not_opened(read):
    with pytest.raises(AlfSurgError, match="holds binary data"):
        read(pickle.dumps(print), name="labels.pickle")


def test_json_nested_without_end(read):
    with pytest.raises(AlfSurgError, match="is damaged"):
        read("[" * 200_000, name="labels.json")


def test_damaged_files_end_in_a_message_or_a_sound_timeline(tmp_path):
    outcomes = fuzz(tmp_path, runs=800, seed=0)
    assert set(outcomes) == {"read", "refused"}
    assert min(outcomes.values()) > 50
