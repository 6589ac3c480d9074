"""A study knows its recordings by their content."""

from dataclasses import replace

import pytest

from alf_surg import AlfSurgError, Exclusion
from alf_surg.core.recording import Part, Recording
from alf_surg.study.study import Study
from alf_surg.video.parts import parts_fingerprint
from alf_surg.video.stills import Stills
from tests.study.made_up import edit, recording, rows


def test_a_recording_comes_back_as_it_was_given(tmp_path):
    cut = Part(tmp_path / "caf\udce9.mp4", 10.0, 25.0, 30.0, (Exclusion(10, 20, "missing"),))
    frames = Stills(tmp_path / "frames", 2.0, 1.0, files=("0.jpg", "1.jpg"), starts=(0.0, 1.0))
    given = [Recording("cut", (cut,), "1"), Recording("frames", (frames,), "2")]
    Study(tmp_path).add(given)
    assert [case.recording for case in Study(tmp_path).cases()] == given


def test_two_files_that_swap_names_keep_their_own_labels(study, tmp_path):
    study.mark("a", 0, 50, "Open")
    edit(study.folder / "b.csv", ("400,600,Close", "400,600,Cut"))
    study.add([recording(tmp_path / "b.mp4", "content-of-a"), recording(tmp_path / "a.mp4", "content-of-b")])
    assert rows(study.folder / "b.csv")[0] == (0, 50, "Open", True)
    assert rows(study.folder / "a.csv")[-1] == (400, 600, "Cut", True)


def test_a_renamed_file_takes_its_results_along_and_a_copy_does_not(study, tmp_path):
    (tmp_path / "d.mp4").write_text("a video")
    content = parts_fingerprint(recording(tmp_path / "d.mp4").parts)
    study.add([recording(tmp_path / "d.mp4", content)])
    study.add([recording(tmp_path / "copy.mp4", content), recording(tmp_path / "c.mp4", "content-of-b")])
    assert [case.name for case in Study(study.folder).cases()] == ["a", "c", "d"]
    assert sorted(path.name for path in study.folder.glob("?.*")) == ["a.csv", "a.vtt", "c.csv", "c.vtt"]


def test_a_name_follows_the_folder_that_is_part_of_it(tmp_path):
    for folder in ("case1", "case2"):
        [case] = Study(tmp_path).add([replace(recording(tmp_path / folder / "video.mp4"), name=f"{folder}/video")])
        assert case.name == f"{folder}/video"


def test_a_namesake_gets_a_name_of_its_own(study, tmp_path):
    others = [recording(tmp_path / "tuesday/A.mp4", "other"), recording(tmp_path / "a.mp4", "recorded again")]
    others.append(replace(recording(tmp_path / "long.mp4"), name="é" * 127))
    assert [case.name for case in study.add(others)] == ["tuesday/A", "a-2", "é" * 120]


def test_a_removed_recording_comes_back_with_its_labels(study, tmp_path):
    study.mark("a", 0, 50, "Open")
    for bring_back in (study.undo, lambda: study.add([recording(tmp_path / "a.mp4")])):
        study.remove("a")
        assert [case.name for case in Study(study.folder).cases()] == ["b"]
        with pytest.raises(AlfSurgError, match="a: is not a recording"):
            study.mark("content-of-a", 0, 1, "Open")
        bring_back()
        assert rows(study.folder / "a.csv")[0] == (0, 50, "Open", True)
