"""Rows meet recordings and phases."""

from pathlib import Path

import pytest

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.core.recording import Part, Recording
from alf_surg.labels.read import read_labels
from tests.labels.helpers import recording

pytestmark = pytest.mark.filterwarnings("error")
HEAD = "video,start,end,phase\n"
NAMESAKES = [recording("monday/op"), recording("tuesday/op")]


@pytest.mark.parametrize(
    "cell",
    ["Op 1.2", "op 1.2.MP4", "Op 1.2.mov", "videos/Op 1.2", r"D:\Cases\OP 1.2.mp4", "file:///a/Op%201.2.mp4"],
)
def test_a_video_is_found_however_it_is_spelt(read, cell):
    assert read(HEAD + f"{cell},0,10,A\n", [recording("Op 1.2"), recording("Op 1")]) == [("Op 1.2", 0, 10, "A")]


def test_folders_tell_namesakes_apart(read):
    assert read(HEAD + "C:\\Tuesday\\op.mp4,0,10,A\n", NAMESAKES) == [("tuesday/op", 0, 10, "A")]
    with pytest.raises(AlfSurgError, match=r"labels.csv: the video 'op' could be 'monday/op', 'tuesday/op'"):
        read(HEAD + "op,0,10,A\n", NAMESAKES)


def test_a_namesake_that_was_not_given_does_not_lend_its_rows(read):
    content = HEAD + "monday/op,0,10,A\ntuesday/op,10,20,B\n"
    with pytest.warns(AlfSurgWarning, match="not given are left out: monday/op"):
        assert read(content, [recording("op", path="/videos/tuesday/op.mp4")]) == [("op", 10, 20, "B")]
    with pytest.raises(AlfSurgError, match="could both be the recording 'op'"):
        read(content, [recording("op")])


def test_extensions_tell_namesakes_apart(read):
    both = [recording("op.mp4", path="/v/op.mp4"), recording("op.mov", path="/v/op.mov")]
    content = HEAD + "OP.MOV,0,10,A\nop.mp4,0,10,B\n"
    assert read(content, both) == [("op.mov", 0, 10, "A"), ("op.mp4", 0, 10, "B")]
    assert read(content) == [("OP.MOV", 0, 10, "A"), ("op.mp4", 0, 10, "B")]


def test_a_parts_times_count_from_its_own_start(read):
    whole = Recording("op", (Part(Path("op_part1.mp4"), 100), Part(Path("op_part2.mp4"), 50)), "")
    content = HEAD + "op_part1,90,100,A\nop_part2,0,5,A\nop,140,150,B\n"
    assert read(content, [whole]) == [("op", 90, 105, "A"), ("op", 140, 150, "B")]


def test_rows_about_other_videos_are_left_out_with_one_note(read):
    with pytest.warns(AlfSurgWarning, match="left out: b, c") as notes:
        assert read(HEAD + "a,0,1,A\nb,0,1,A\nc,0,1,A\nb,1,2,B\n", [recording("a")]) == [("a", 0, 1, "A")]
    assert len(notes) == 1
    with pytest.raises(AlfSurgError, match=r"no row is about the videos given.*'b'.*'a'"):
        read(HEAD + "b,0,1,A\n", [recording("a")])


def test_a_table_with_no_video_column_never_goes_to_another_case(read):
    content = "start,end,phase\n0,10,A\n"
    assert read(content, [recording("op1")]) == [("op1", 0, 10, "A")]
    assert read(content, [recording("op1"), recording("op2")], name="op2_labels.csv") == [("op2", 0, 10, "A")]
    with pytest.raises(AlfSurgError, match="no row is about"):
        read(content, [recording("op1")], name="op2.csv")


def test_a_missing_file(tmp_path):
    with pytest.raises(AlfSurgError, match=r"absent.csv: no such label file"):
        read_labels(tmp_path / "absent.csv")


def test_phases_bind_by_name_or_alias(read):
    found = read(HEAD + "op,0,1,clipping & cutting\nop,1,2,PREP\n", procedure="cholecystectomy")
    assert [phase for *_, phase in found] == ["ClippingCutting", "Preparation"]


def test_a_misspelt_phase_gets_its_nearest_match(read):
    with pytest.raises(AlfSurgError, match=r"row 3: 'Cliping' is not a phase.*Did you mean 'ClippingCutting'"):
        read(HEAD + "op,0,1,Prep\nop,1,2,Cliping\n", procedure="cholecystectomy")


def test_numbers_bind_only_by_an_explicit_rule(read):
    content = HEAD + "op,0,1,1\n"
    with pytest.raises(AlfSurgError, match="--first-id 0 or --first-id 1"):
        read(content, procedure="cholecystectomy")
    assert read(content, procedure="cholecystectomy", first_id=1) == [("op", 0, 1, "Preparation")]
    assert read(content, procedure="cholecystectomy", first_id=0) == [("op", 0, 1, "CalotTriangleDissection")]


def test_without_a_procedure_case_and_spacing_make_no_new_phase(read):
    assert read(HEAD + "a,0,1,Clip cut\nb,0,1,CLIP_CUT\n") == [("a", 0, 1, "Clip cut"), ("b", 0, 1, "Clip cut")]


def test_a_frame_or_two_too_many_passes_in_silence(read):
    assert read(HEAD + "op,0,100.08,A\n", [recording("op", 100)]) == [("op", 0, 100, "A")]


def test_a_small_overrun_is_trimmed_and_reported(read):
    with pytest.warns(AlfSurgWarning, match=r"row 3.*run to 105 s.*ends at 100 s.*5 s were trimmed"):
        assert read(HEAD + "op,0,101,A\nop,101,105,B\n", [recording("op", 100)]) == [("op", 0, 100, "A")]


def test_a_large_overrun_is_refused(read):
    with pytest.raises(AlfSurgError, match=r"row 2.*run to 105.1 s.*ends at 100 s"):
        read(HEAD + "op,0,105.1,A\n", [recording("op", 100)])


def test_overlaps_that_disagree_are_named_by_row(read):
    with pytest.raises(AlfSurgError, match="rows 2 and 5 overlap in op from 50 s to 60 s and disagree: 'A' and 'B'"):
        read(HEAD + "op,0,100,A\nop,10,20,A\n\nop,50,60,B\n")


def test_overlaps_that_agree_or_last_a_frame_are_no_fault(read):
    found = read(HEAD + "op,0,10,A\nop,5,20.04,A\nop,20,30,B\n")
    assert found == [("op", 0, 20, "A"), ("op", 20, 30, "B")]


def test_touching_rows_stay_apart_where_their_confidence_differs(save):
    path = save("video,start,end,phase,confidence\nop,0,5,A,0.9\nop,5,9,A,\nop,9,12,A,\nop,12,15,A,0\n")
    found = [(each.start, each.end, each.confidence) for each in read_labels(path)["op"]]
    assert found == [(0, 5, 0.9), (5, 12, None), (12, 15, 0)]
