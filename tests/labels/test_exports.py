"""What is written reads back the same, and a corrected export wins over its stale copies."""

import csv
import io
import json
from dataclasses import replace

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.core.procedure import name_key
from alf_surg.core.timeline import NOT_SURGERY, Exclusion, Segment, Timeline
from alf_surg.labels.cells import escape_cell, unescape_cell
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.phases import match_phases
from alf_surg.labels.read import read_labels
from alf_surg.labels.stamps import UNFAMILIAR
from alf_surg.labels.write import EXPORTS, export, to_csv
from tests.labels.helpers import recording

AWKWARD = [
    "<script>",
    "{{x}}",
    "=1+1",
    "'quoted",
    "'=1",
    "-",
    "@a",
    'a,"b";c',
    "a --> b",
    "&amp;",
    "Total",
    "#1",
    "End",
]
AWKWARD += ["phase", "NOTE", "1", "two\nlines", "a\tb", "胆囊", "a%20b"]
RESULT = Timeline("op", (Segment(0, 21, "Prep", 0.9), Segment(21, 70.5, "Calot", 0.5), Segment(80, 90, "Clip", 0.75)))

names = st.sampled_from(AWKWARD) | st.text(st.characters(categories=("L", "M", "N", "P", "S", "Zs")), min_size=1)
names = names.filter(lambda name: name == name.strip() and match_phases([name], None, LabelOptions())[name] == name)


@st.composite
def timelines(draw):
    """Times lie on the grid of 40 ms that every format can hold."""
    phases = draw(st.lists(names, min_size=1, max_size=4, unique_by=name_key))
    segments, frame = [], 0
    for phase in draw(st.lists(st.sampled_from(phases), min_size=1, max_size=8)):
        start = frame + draw(st.integers(int(bool(segments) and segments[-1].phase == phase), 50))
        frame = start + draw(st.integers(1, 200_000))
        confidence = draw(st.none() | st.integers(0, 1000).map(lambda share: share / 1000))
        segments.append(Segment(round(start / 25, 6), round(frame / 25, 6), phase, confidence))
    return Timeline(draw(names), tuple(segments), unfamiliar=draw(st.booleans()))


@pytest.mark.parametrize("format", EXPORTS)
@given(timeline=timelines())
def test_each_format_reads_back_the_same(tmp_path_factory, format, timeline):
    path = tmp_path_factory.getbasetemp() / f"round-trip{EXPORTS[format]}"
    source = recording(timeline.video, 10**5)
    path.write_bytes(export(timeline, format, source).encode())
    assert read_labels(path, [source]) == {timeline.video: replace(timeline, unfamiliar=False)}


@pytest.mark.parametrize("format", EXPORTS)
def test_awkward_names_come_back_unchanged(save, format):
    for name in AWKWARD:
        timeline = Timeline(name, (Segment(0, 1, name, 0.5),))
        assert read_labels(save(export(timeline, format), f"result{EXPORTS[format]}")) == {name: timeline}


@given(st.text(alphabet="'=+-@a \t"))
def test_escaping_disarms_and_can_be_undone(text):
    assert not escape_cell(text).startswith(tuple("=+-@\t"))
    assert unescape_cell(escape_cell(text)) == text


def test_the_csv_has_only_the_columns_that_it_needs():
    labels = Timeline("=op", (Segment(0, 1.5, "+A"),))
    assert to_csv([labels]) == "video,start,end,phase\n'=op,0,1.5,'+A\n"
    assert to_csv(RESULT).startswith("video,start,end,phase,confidence\nop,0,21,Prep,0.9\n")
    rows = csv.DictReader(io.StringIO(to_csv(replace(RESULT, unfamiliar=True))))
    assert [row["note"] for row in rows] == [UNFAMILIAR] * 3


@pytest.mark.parametrize("format", EXPORTS)
def test_every_export_says_if_the_recording_is_unfamiliar(format):
    assert UNFAMILIAR in export(replace(RESULT, unfamiliar=True), format)
    assert UNFAMILIAR not in export(RESULT, format)


@pytest.mark.parametrize("format", EXPORTS)
def test_no_export_holds_the_videos_folder(format):
    assert "Doe" not in export(RESULT, format, recording("op", path="/patients/Doe/op.mp4"))


@pytest.mark.filterwarnings("error")
def test_the_table_holds_excluded_time_with_its_reason(save):
    excluded = (Exclusion(30, 32, "frozen"), Exclusion(70.5, 80, NOT_SURGERY), Exclusion(90, 99, "blank"))
    for timeline in (replace(RESULT, excluded=excluded), Timeline("op", (), excluded=excluded)):
        assert read_labels(save(to_csv(timeline))) == {"op": timeline}


def test_elan_gets_its_videos_name_as_it_is_and_no_control_character(save):
    name = "Müller #2 a\x1bb"
    timeline = Timeline(name, (Segment(0, 1, "bell\x07"),))
    text = export(timeline, "elan", recording(name))
    assert 'RELATIVE_MEDIA_URL="./Müller #2 a' in text
    assert read_labels(save(text, "a.eaf")) == {name: timeline}


def test_a_boundary_dragged_in_label_studio_is_a_persons(save):
    (task,) = json.loads(export(RESULT, "label-studio"))
    regions = [{**each, "origin": "prediction"} for each in task["predictions"][0]["result"]]
    regions[2]["value"]["ranges"][0]["end"] += 25
    found = read_labels(save([{**task, "annotations": [{"result": regions}]}], "a.json"))["op"]
    assert [(each.end, each.confidence) for each in found] == [(21, 0.9), (70.48, 0.5), (91, None)]


def test_ffmpeg_reads_the_chapters(save):
    with av.open(save(export(RESULT, "vtt"), "op.vtt")) as file:
        cues = [(cue.pts / 1000, cue.duration / 1000, bytes(cue).decode()) for cue in file.demux() if cue.size]
    assert cues == [(0, 21, "Prep"), (21, 49.5, "Calot"), (80, 10, "Clip")]


def test_label_studio_frames_count_from_one_and_include_their_end():
    (task,) = json.loads(export(RESULT, "label-studio"))
    assert task["data"]["fps"] == 25
    assert task["predictions"][0]["result"][0]["value"]["ranges"] == [{"start": 1, "end": 525}]


@pytest.fixture
def results(save, tmp_path):
    """A folder as `predict` leaves it."""
    for timeline in (RESULT, replace(RESULT, video="monday/other")):
        for format, suffix in EXPORTS.items():
            save(export(timeline, format), timeline.video + suffix)
    save("video,total_seconds\nop,60\n", "durations.csv")
    save("video,phase,duration\nop,Open,60\n", "phases.csv")
    save("{}", ".state.json")
    save(b"\x80", "~$op.xlsx")
    return tmp_path


def correct(path):
    """Rename the second stretch, as a person would in the format's own tool."""
    if path.suffix == ".json":
        (task,) = json.loads(path.read_text())
        regions = [{**each, "origin": "prediction"} for each in task["predictions"][0]["result"]]
        regions[1] |= {"origin": "prediction-changed", "value": {**regions[1]["value"], "timelinelabels": ["Wash"]}}
        path.write_text(json.dumps([{**task, "annotations": [{"result": regions}]}]))
    else:
        before, after = {".csv": ("Calot,0.5", "Wash,"), ".vtt": ("\nCalot", "\nWash"), ".eaf": (">Calot", ">Wash")}[
            path.suffix
        ]
        path.write_text(path.read_text().replace(before, after))


@pytest.mark.filterwarnings("error")
def test_a_folder_of_results_reads_as_the_results(results):
    assert read_labels(results) == {"op": RESULT, "monday/other": replace(RESULT, video="monday/other")}


@pytest.mark.parametrize("suffix", EXPORTS.values())
def test_the_corrected_copy_wins_and_its_corrected_row_has_no_confidence(results, suffix):
    correct(results / f"op{suffix}")
    with pytest.warns(AlfSurgWarning, match=f"op{suffix}: read as the corrected result"):
        found = read_labels(results)["op"]
    assert [(each.phase, each.confidence) for each in found] == [("Prep", 0.9), ("Wash", None), ("Clip", 0.75)]


def test_a_deleted_row_does_not_come_back_from_a_stale_copy(results, save):
    save(to_csv(replace(RESULT, segments=RESULT.segments[:2])), "op (checked).csv")
    with pytest.warns(AlfSurgWarning, match="checked"):
        assert read_labels(results)["op"].segments == RESULT.segments[:2]


def test_two_different_corrections_are_refused(results, save):
    correct(results / "op.eaf")
    save(to_csv(RESULT).replace("Calot", "Suture"), "op.csv")
    with pytest.raises(AlfSurgError, match=r"op.csv, .*op.eaf: these are different versions"):
        read_labels(results)
