"""Annotation tools' exports. These inputs are made up after the tools' formats; test_real_files has real ones."""

import pytest

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from tests.labels.helpers import recording


def region(start, end, label, control="phase"):
    value = {"ranges": [{"start": start, "end": end}], "timelinelabels": [label]}
    return {"type": "timelinelabels", "from_name": control, "value": value}


def task(*regions, **data):
    return {"data": {"video": "/data/upload/3/0a1b2c3d-op.mp4", **data}, "annotations": [{"result": list(regions)}]}


def test_label_studio_counts_at_the_projects_rate_not_the_videos(read):
    export = [task(region(1, 14400, "A"))]
    with pytest.raises(AlfSurgError, match=r"frameRate, not the video's, and 24.*--rate"):
        read(export, [recording("op", 600, rate=25)], name="export.json")
    assert read(export, [recording("op", 600, rate=25)], name="export.json", rate=24) == [("op", 0, 600, "A")]
    assert read([task(region(1, 14400, "A"), fps=24)], name="export.json") == [("op", 0, 600, "A")]


def test_label_studio_short_export(read):
    export = [{"video": "op.mp4", "id": 1, "phase": [region(1, 10, "A")["value"], region(11, 30, "B")["value"]]}]
    assert read(export, name="export.json", rate=10) == [("op", 0, 1, "A"), ("op", 1, 3, "B")]


def test_label_studio_controls_are_tiers(read):
    export = [task(region(1, 10, "A"), region(1, 20, "hook", control="tool"), fps=10)]
    with pytest.raises(AlfSurgError, match="--tier: 'phase', 'tool'"):
        read(export, name="export.json")
    assert read(export, name="export.json", tier="tool") == [("op", 0, 2, "hook")]


def test_label_studio_annotators_who_disagree_are_refused_or_chosen(read):
    export = task(fps=10)
    export["annotations"] = [{"completed_by": who, "result": [region(1, 10, who)]} for who in "AB"]
    with pytest.raises(AlfSurgError, match="disagree"):
        read([export], name="export.json")
    assert read([export], name="export.json", observation="B") == [("op", 0, 1, "B")]


def test_label_studio_leaves_out_predictions_skips_and_empty_regions(read):
    export = task(region(1, 10, "A"), {"from_name": "phase", "value": {"timelinelabels": ["B"]}}, fps=10)
    export["annotations"].append({"was_cancelled": True, "result": [region(1, 10, "C")]})
    export["predictions"] = [{"result": [region(1, 10, "D")]}]
    with pytest.warns(AlfSurgWarning, match="region 2: has no frames"):
        assert read([export], name="export.json") == [("op", 0, 1, "A")]


def cvat(body, meta="<source>op.mp4</source>"):
    labels = "<labels><label><name>A</name></label></labels>"
    return f"<annotations><meta><task>{labels}{meta}</task></meta>{body}</annotations>"


def tags(phases, **meta):
    return cvat("".join(f'<image id="{frame}"><tag label="{phase}"/></image>' for frame, phase in phases), **meta)


@pytest.mark.parametrize(
    ("phases", "spans"),
    [
        ([(10, "A"), (39, "A"), (70, "B"), (99, "B")], [(1, 4, "A"), (7, 10, "B")]),
        ([(10, "A"), (39, "A"), (40, "B"), (99, "B")], [(1, 4, "A"), (4, 10, "B")]),
        ([(0, "A"), (30, "A"), (60, "A"), (90, "B")], [(0, 9, "A"), (9, 12, "B")]),
        ([(0, "A"), (50, "B"), (51, "C")], [(0, 5, "A"), (5, 5.1, "B"), (5.1, 20, "C")]),
    ],
    ids=["first and last", "first and last that touch", "steady", "a job ends at its last frame"],
)
def test_cvat_tags_here_and_there(read, phases, spans):
    found = read(tags(phases, meta="<stop_frame>199</stop_frame>"), [recording("op", 60, 10)], name="annotations.xml")
    assert found == [("op", *span) for span in spans]


def test_cvat_tags_that_follow_no_rule_are_refused(read):
    with pytest.raises(AlfSurgError, match="frame 70: tags 'A' again"):
        read(tags([(10, "A"), (70, "A"), (90, "B"), (400, "C")]), name="annotations.xml", rate=10)


def test_cvat_pictures_are_timed_by_their_names(read):
    def pictures(numbers):
        image = '<image id="{}" name="jpg/op/frame_{:05}.png"><tag label="{}"/></image>'.format
        return cvat(
            "".join(map(image, range(5), numbers, "AAABB")), "<mode>annotation</mode><stop_frame>4</stop_frame>"
        )

    truth, video = [("op", 0, 6, "A"), ("op", 6, 10, "B")], [recording("op", 10, 30)]
    assert read(pictures(range(0, 300, 60)), video, name="annotations.xml") == truth
    with pytest.raises(AlfSurgError, match="--rate"):
        read(pictures(range(1, 6)), video, name="annotations.xml")
    assert read(pictures(range(1, 6)), video, name="annotations.xml", rate=0.5) == truth


def test_cvat_tags_on_every_frame(read):
    found = read(tags(enumerate("AAAABB", start=2)), [recording("op", 9, rate=2)], name="annotations.xml")
    assert found == [("op", 1, 3, "A"), ("op", 3, 4, "B")]


def test_cvat_tags_at_each_change(read):
    found = read(tags([(50, "A"), (250, "B")]), [recording("op", 60)], name="annotations.xml")
    assert found == [("op", 2, 10, "A"), ("op", 10, 60, "B")]


def test_cvat_track_with_the_phase_in_an_attribute(read):
    box = '<box frame="{}" outside="{}"><attribute name="phase">{}</attribute></box>'.format
    export = cvat(f'<track id="0" label="dummy">{box(0, 0, "A")}{box(25, 0, "B")}{box(75, 1, "B")}</track>')
    with pytest.raises(AlfSurgError, match="--tier: 'phase', 'dummy'"):
        read(export, name="annotations.xml", rate=25)
    assert read(export, name="annotations.xml", rate=25, tier="phase") == [("op", 0, 1, "A"), ("op", 1, 3, "B")]


def test_cvat_video_export_that_dropped_its_tags(read):
    with pytest.raises(AlfSurgError, match='export as "CVAT for images"'):
        read(cvat(""), name="annotations.xml", rate=25)


def test_elan_tiers_references_and_time_origin(read):
    export = """<ANNOTATION_DOCUMENT>
      <HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/My%20cases/op.mp4" TIME_ORIGIN="500"/></HEADER>
      <TIME_ORDER><TIME_SLOT TIME_SLOT_ID="1" TIME_VALUE="1000"/>
        <TIME_SLOT TIME_SLOT_ID="2" TIME_VALUE="4000"/></TIME_ORDER>
      <TIER TIER_ID="de"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a" TIME_SLOT_REF1="1" TIME_SLOT_REF2="2">
        <ANNOTATION_VALUE>Naht</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
      <TIER TIER_ID="en"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="b" ANNOTATION_REF="a">
        <ANNOTATION_VALUE>Suture</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>
    </ANNOTATION_DOCUMENT>"""
    with pytest.raises(AlfSurgError, match="--tier: 'de', 'en'"):
        read(export, name="case.eaf")
    assert read(export, name="case.eaf", tier="EN") == [("op", 1.5, 4.5, "Suture")]


def boris(**observations):
    behaviours = {"0": {"code": "A", "type": "State event"}, "1": {"code": "B", "type": "State event"}}
    fields = {
        name: {"file": {"1": videos}, "time offset": 0, "events": [[time, "", code, "", ""] for time, code in events]}
        for name, (videos, events) in observations.items()
    }
    return {"behaviors_conf": behaviours, "observations": fields}


def test_boris_observations_of_different_videos_are_all_read(read):
    project = boris(one=(["a.mp4"], [(1, "A"), (2, "A")]), two=(["b.mp4"], [(3, "B"), (4, "B")]))
    assert read(project, name="p.boris") == [("a", 1, 2, "A"), ("b", 3, 4, "B")]


def test_boris_times_run_on_across_videos(read):
    project = boris(op=(["a.mp4", "b.mp4"], [(50, "A"), (70, "A"), (70, "B"), (90, "B")]))
    found = read(project, [recording("b", 40), recording("a", 60)], name="p.boris")
    assert found == [("a", 50, 60, "A"), ("b", 0, 10, "A"), ("b", 10, 30, "B")]
    with pytest.raises(AlfSurgError, match="run on through several videos"):
        read(project, [recording("b", 100)], name="p.boris")


@pytest.mark.parametrize("given", [["one", "two"], ["two"], None])
@pytest.mark.filterwarnings("ignore:.*not given")
def test_boris_export_of_a_playlist_counts_through_all_its_sources(read, given):
    head = "Source,Time offset (s),Media duration (s),Behavior,Behavior type,Start (s),Stop (s),Media file name\n"
    source = "player #1:E:/x/one.avi;E:/x/two.avi|player #2:E:/x/room.avi,5,30.000;50.000|80.000"
    content = f"{head}{source},A,STATE,25,45,E:/x/one.avi\n{source},B,STATE,50,70,Not found\n"
    truth = [("one", 20, 30, "A"), ("two", 0, 10, "A"), ("two", 15, 35, "B")]
    assert read(content, given and list(map(recording, given))) == truth[given == ["two"] :]


def test_boris_state_that_never_stops(read):
    with pytest.raises(AlfSurgError, match=r"event 3: 'B' in a.mp4 has no stop"):
        read(boris(op=(["a.mp4"], [(1, "A"), (2, "A"), (2, "B")])), name="p.boris")


def test_boris_newer_tabular_export_with_an_offset(read):
    head = "Observation id,Time offset (s),Subject,Behavior,Behavior type,Time,Media file name\n"
    assert read(head + "o,10,,A,START,12.5,op.mp4\no,10,,A,STOP,20,op.mp4\n") == [("op", 2.5, 10, "A")]


def test_boris_export_saved_again_with_decimal_commas(read):
    content = "Media file;Behavior;Behavior type;Start (s);Stop (s)\nop.mp4;A;STATE;1,800;8,125\n"
    assert read(content) == [("op", 1.8, 8.125, "A")]


def test_multibypass_overlays_are_no_phases(read):
    spans = [(1000, 9000, "preparation"), (2000, 3000, "out_of_body"), (8000, 12000, "severe_index")]
    phases = [{"start": start, "end": end, "label_name": name} for start, end, name in spans]
    document = {"phases": phases, "steps": [{"start": 0, "end": 500, "label_name": "trocars"}]}
    assert read(document, name="BBP01.mp4.json") == [("BBP01", 1, 9, "preparation")]
    assert read(document, name="BBP01.mp4.json", tier="steps") == [("BBP01", 0, 0.5, "trocars")]
