"""Rows meet recordings and phases."""

from pathlib import Path

import pandas as pd
import pytest

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Part, Recording
from alf_surg.core.timeline import NOT_SURGERY, Exclusion, Segment, Timeline
from alf_surg.labels import video_names
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from alf_surg.labels.video_names import match_videos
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


@pytest.mark.parametrize(
    ("cell", "path", "same"),
    [
        ("cases/monday/video.mp4", "/d/cases/tuesday/video.mp4", False),
        ("monday/videos/op1", "/d/tuesday/videos/op1.mp4", False),
        ("2024/june/op1", "/d/2025/june/op1.mp4", False),
        ("/d/cases/monday/op1.mp4", "/e/cases/tuesday/op1.mp4", False),
        (r"D:\study\case7\op1.mp4", "/d/case8/op1.mp4", False),
        (r"D:\study\monday\video.mp4", "/d/tuesday/video.mp4", False),
        (r"D:\study\monday\video.mp4", "/d/monday/video.mp4", True),
        (r"C:\Users\kim\thesis\op1.mp4", "/d/archive/op1.mp4", True),
        ("/d/cases/monday/left/op.mp4", "/d/cases/tuesday/left/op.mp4", False),
        ("/d/cases/monday/videos/op.mp4", "/d/cases/tuesday/videos/op.mp4", False),
        ("/e/2023/case1/video.mp4", "/d/2024/case1/video.mp4", False),
        ("../monday/op.mp4", "/d/tuesday/op.mp4", False),
        ("../videos/op.mp4", "/d/tuesday/op.mp4", True),
        ("/home/kim/study/op1.mp4", "/home/lee/study/op1.mp4", True),
        ("/mnt/disk1/study/op1.mp4", "/mnt/disk2/study/op1.mp4", True),
        ("/e/thesis/case1/video.mp4", "/d/archive/case1/video.mp4", True),
        ("videos/op1.mp4", "/d/archive/op1.mp4", True),
    ],
)
def test_folders_that_contradict_never_match(cell, path, same):
    assert bool(match_videos([cell], [recording(Path(path).stem, path=path)])) == same


def test_namesakes_are_compared_with_few_others(monkeypatch):
    compared = []
    monkeypatch.setattr(
        video_names, "_contradict", lambda *pair, real=video_names._contradict: compared.append(1) or real(*pair)
    )
    cases = [f"case{number}/video" for number in range(1000)]
    found = match_videos([f"{case}.mp4" for case in cases], list(map(recording, cases[:500])))
    assert [target.name for target in found.values()] == cases[:500]
    assert len(compared) < 30 * len(cases)


def test_a_number_means_the_video_with_that_number(read):
    videos = [recording("case_12"), recording("case_012b"), recording("case_120"), recording("7"), recording("op7")]
    assert read(HEAD + "120,0,5,A\n7,0,5,B\n", videos) == [("case_120", 0, 5, "A"), ("7", 0, 5, "B")]
    assert read("start,end,phase\n0,5,A\n", videos, name="annotations_120.csv") == [("case_120", 0, 5, "A")]
    with pytest.raises(AlfSurgError, match="'12' could be 'case_12', 'case_012b'"):
        read(HEAD + "12,0,5,A\n", videos)


@pytest.mark.parametrize("first", [0, 1])
def test_columns_may_name_the_part_that_a_time_counts_from(read, first):
    whole = Recording("op", tuple(Part(Path(f"op_part_00{first + index}.mp4"), 100) for index in range(3)), "")
    content = (
        f"start_part,start_time,stop_part,stop_time,task\n{first},90,{first + 1},5,A\n{first + 2},1,{first + 2},9,B"
    )
    assert read(content, [whole]) == [("op", 90, 105, "A"), ("op", 201, 209, "B")]
    with pytest.raises(AlfSurgError, match=f"row 2: counts from part {first}"):
        read(content, [Recording("op", whole.parts[2:], "")])


@pytest.mark.parametrize("bad", ["b,50,4,A", "b,soon,9,A", "b,0,,A", "b,0,9,Typo"])
def test_a_bad_row_matters_only_if_its_video_is_given(read, bad):
    content = f"{HEAD}b,0,1,A\n{bad}\na,0,5,A\n".replace(",A", ",Prep")
    with pytest.warns(AlfSurgWarning, match="not given are left out: b"):
        assert read(content, [recording("a")], procedure="cholecystectomy") == [("a", 0, 5, "Preparation")]
    with pytest.raises(AlfSurgError, match="row 3"):
        read(content, [recording("a"), recording("b")], procedure="cholecystectomy")


@pytest.mark.parametrize("procedure", [None, Procedure.from_names(["1", "B"])])
@pytest.mark.parametrize(
    "label",
    [
        "Idle",
        "OutOfBody",
        "outside the body",
        "not surgery",
        "Background",
        "Out of abdomen",
        "No activity",
        "out-of-body time",
        "-1",
        "99",
    ],
)
def test_time_that_is_not_surgery_is_excluded_and_no_phase(save, label, procedure):
    path = save(f"{HEAD}op,0,5,{label}\nop,5,50,1\nop,20,22,{label}\nop,22,25,{label}\nop,50,60,unknown\n")
    excluded = (Exclusion(0, 5, NOT_SURGERY), Exclusion(20, 25, NOT_SURGERY))
    found = read_labels(path, None, procedure, LabelOptions(background="99"))
    assert found == {"op": Timeline("op", (Segment(5, 50, "1"),), excluded=excluded)}


def test_idle_is_a_phase_where_the_procedure_or_a_result_has_it(save):
    assert read_labels(save(HEAD + "op,0,5,idle\n"), None, Procedure.from_names(["Idle"]))["op"].durations() == {
        "Idle": 5
    }
    assert read_labels(save("video,start,end,phase,confidence\nop,0,5,Idle,0.9\n"))["op"].durations() == {"Idle": 5}


def test_a_row_a_second_with_a_background_value(save):
    path = save(
        "int_video,int_time,int_step\n" + "".join(f"4,{at},{step}\n" for at, step in enumerate([-1, 1, 1, 1, 2, 2]))
    )
    (found,) = read_labels(
        path, [recording("video_04", 6)], Procedure.from_names("AB"), LabelOptions(first_id=1)
    ).values()
    assert found == Timeline(
        "video_04", (Segment(1, 4, "A"), Segment(4, 6, "B")), excluded=(Exclusion(0, 1, NOT_SURGERY),)
    )


def test_tables_and_timelines_in_memory_are_bound_as_files_are():
    truth = Timeline("op", (Segment(0, 1.234, "Preparation"), Segment(1.234, 90, "ClippingCutting", 0.5)))
    frame = truth.to_pandas().assign(video="OP.mp4", phase=["prep", "clipping & cutting"])
    timed = frame.assign(end=pd.to_timedelta(frame["end"], unit="s")).set_index("video")
    for source in (frame, timed, truth, [truth], {"op.mp4": truth}):
        assert read_labels(source, [recording("op")], Procedure.load("cholecystectomy")) == {"op": truth}
    assert read_labels({"op": Timeline("op", ())}) == {}
    with pytest.raises(AlfSurgError, match="not a dict that holds a DataFrame"):
        read_labels({"train": frame})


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
