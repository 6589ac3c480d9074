"""From a faulty file to its result: the time is excluded, and every phase lasts as long as in the clean recording."""

import os
import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from alf_surg import AlfSurgForPhaseRecognition, read_frames, recognize
from alf_surg.api.predict import predict
from alf_surg.core.errors import AlfSurgWarning, FileError
from alf_surg.core.timeline import NOT_SURGERY, Exclusion, Segment, Timeline
from alf_surg.study.study import Study
from tests.video.clips import offset_of, remux, write_clip
from tests.video.screens import flat, pattern, theatre

pytestmark = pytest.mark.filterwarnings("ignore::alf_surg.core.errors.AlfSurgWarning")
OPTIONS = {"preset": "ultrafast", "g": "10", "crf": "18"}


@pytest.fixture(scope="module")
def model(adapter):
    return AlfSurgForPhaseRecognition.from_pretrained(adapter)


@pytest.fixture(scope="module")
def pictures(sample):
    return [picture for _, picture in read_frames(sample.unseen)]


@pytest.fixture(scope="module")
def clean_file(tmp_path_factory, pictures):
    return filmed(tmp_path_factory.mktemp("clean") / "op.mp4", pictures)


@pytest.fixture(scope="module")
def clean(model, clean_file):
    timeline = recognize(model, clean_file)
    assert timeline.excluded == ()
    return pytest.approx(timeline.durations(), abs=2)


def filmed(path, pictures):
    """One picture a second. None leaves a gap."""
    kept = [second for second, picture in enumerate(pictures) if picture is not None]
    return write_clip(path, kept, rate=1, draw=pictures.__getitem__, options=OPTIONS, muxer={"movflags": "faststart"})


def test_padding_and_long_breaks_belong_to_no_phase(tmp_path, model, pictures, clean):
    bars, room, frozen = [pattern("smptebars")(0)] * 30, list(map(theatre, range(20))), [pictures[44]] * 70
    frames = [*[flat(0)] * 30, *bars, *pictures[:45], *frozen, *pictures[45:80], *[None] * 100, *pictures[80:], *room]
    timeline = recognize(model, filmed(tmp_path / "op.mp4", frames))
    assert timeline.durations() == clean
    assert timeline.excluded == (
        Exclusion(0, 30, "blank"),
        Exclusion(30, 60, "test pattern"),
        Exclusion(104, 175, "frozen"),
        Exclusion(210, 310, "gap"),
        Exclusion(370, 390, "outside the body"),
    )


def test_damage_is_in_the_result_of_a_second_run_too(tmp_path, model, clean_file):
    content, start, end = bytearray(clean_file.read_bytes()), offset_of(clean_file, 61), offset_of(clean_file, 80)
    content[start:end] = bytes(end - start)
    (tmp_path / "op.mp4").write_bytes(content[: offset_of(clean_file, 130)])
    cold, warm = (recognize(model, tmp_path / "op.mp4") for _ in range(2))
    assert cold == warm
    assert cold.excluded == (Exclusion(60, 80, "damaged"), Exclusion(130, 140, "missing"))
    assert sum(cold.durations().values()) == 110


def test_files_that_swap_names_while_one_is_read_never_get_each_others_frames(tmp_path, model, pictures):
    first, second = filmed(tmp_path / "a.mp4", pictures[:20]), filmed(tmp_path / "b.mp4", pictures[120:])

    def swap(*_):
        if not (tmp_path / "swapped").exists():
            for old, new in [(first, "c.mp4"), (second, "a.mp4"), (tmp_path / "c.mp4", "b.mp4")]:
                old.replace(tmp_path / new)
            (tmp_path / "swapped").touch()

    with pytest.raises(FileError, match=r"a\.mp4: changed while it was being read"):
        recognize(model, first, progress=swap)
    assert recognize(model, second).durations() == recognize(model, read_frames(second)).durations()


def test_glimpses_do_not_cut_a_break_into_interruptions(tmp_path, model, pictures, clean):
    broken = [*[flat(0)] * 9, pictures[100]] * 9 + [flat(0)] * 9
    timeline = recognize(model, filmed(tmp_path / "op.mp4", [*broken, *pictures[:45], *broken, *pictures[45:]]))
    assert timeline.durations() == clean
    assert sum(row.duration for row in timeline.excluded if row.reason == "glimpse") == 18


def test_online_the_theatre_before_the_operation_changes_nothing(tmp_path, model, pictures, clean_file):
    late = recognize(model, filmed(tmp_path / "op.mp4", [*map(theatre, range(40)), *pictures]), online=True)
    assert late.excluded == (Exclusion(0, 40, "outside the body"),)
    assert late.durations() == pytest.approx(recognize(model, clean_file, online=True).durations(), abs=2)


def test_a_copy_in_another_container_counts_once_in_a_study(tmp_path, model, clean_file):
    with pytest.warns(AlfSurgWarning, match="other: is a copy of op, and counts once"):
        predict(model, [clean_file, remux(clean_file, tmp_path / "other.mkv")], tmp_path / "study")
    assert {case.name: case.left_out for case in Study(tmp_path / "study").cases()} == {
        "op": "",
        "other": "A copy of op.",
    }


def test_a_stereo_recording_gives_the_phases_of_one_eye(tmp_path, model, pictures, clean):
    pairs = [np.concatenate([picture, np.roll(picture, 9, axis=1)]) for picture in pictures]
    assert recognize(model, filmed(tmp_path / "op.mp4", pairs)).durations() == clean


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such names")
def test_a_batch_of_odd_names_is_done_and_a_link_to_itself_is_named(cli, tmp_path, adapter, pictures):
    (videos := tmp_path / "videos").mkdir()
    for number, name in enumerate([os.fsdecode(b"M\xfcller"), "a\x07b", "x" * 251]):
        shutil.move(filmed(tmp_path / "op.mp4", pictures[number : number + 9]), videos / f"{name}.mp4")
    (videos / "loop.mp4").symlink_to("loop.mp4")
    finished = cli("predict", adapter, videos, "--out", tmp_path / "study", "--export", "elan")
    assert (finished.status, finished.err.count("loop.mp4")) == (2, 1)
    exports = {path.stem: ElementTree.parse(path).getroot().tag for path in (tmp_path / "study").glob("*.eaf")}
    assert exports == dict.fromkeys(["Müller", "a_b", "x" * 200], "ANNOTATION_DOCUMENT")


def test_two_operations_in_one_file_are_refused_with_the_time(tmp_path, model, pictures, sample, clean):
    earlier = [picture for _, picture in read_frames(sample.videos / "operation1.mp4")]
    both = filmed(tmp_path / "op.mp4", [*earlier, *pictures])
    with pytest.raises(FileError, match=r"two operations.* 2:0[7-9]"):
        recognize(model, both)
    first_is_not_wanted = Timeline("op", (), excluded=(Exclusion(0, len(earlier), NOT_SURGERY),))
    assert recognize(model, both, first_is_not_wanted).durations() == clean
    assert recognize(model, both, Timeline("op", (Segment(128, 130, "Exposure"),))).end == len(earlier) + len(pictures)


def test_a_second_operation_starts_after_the_break_between_the_two_and_is_found_online_too(tmp_path, model, pictures):
    both = filmed(tmp_path / "op.mp4", [*pictures, *[flat(0)] * 70, *pictures])
    with pytest.raises(FileError, match=r"two operations.* 3:30"):
        recognize(model, both, online=True)
