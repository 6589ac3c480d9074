"""`predict`, `recognize` and `fit` on a study, with a real adapter and synthetic operations."""

import shutil
from functools import partial

import pytest

from alf_surg import Study, fit, predict, read_frames, recognize
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.study.examples import labels_in
from alf_surg.study.spans import spans_of
from tests.study.made_up import edit, rows, table

pytestmark = pytest.mark.filterwarnings("ignore::alf_surg.core.errors.AlfSurgWarning")


def test_labels_hold_and_a_later_correction_outranks_them(cli, adapter, sample, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("video,start,end,phase\noperation4,0,0:50,Exposure\n")
    study = tmp_path / "study"
    run = partial(cli, "predict", adapter, sample.unseen, "--out", study, "--labels", labels, "--unit", "mm:ss")
    assert run("--export", "vtt").status == 0 and rows(study / "operation4.csv")[0] == (0, 50, "Exposure", True)
    edit(study / "operation4.csv", ("0,50,Exposure,\n", "0,41,Exposure,\noperation4,41,60,Dissection,\n"))
    assert run().status == 0
    assert [row[0] for row in rows(study / "operation4.csv") if row[3]] == [0, 41]
    assert (
        table(study / "durations.csv")[0]["Exposure"] == "41"
        and "00:00:41.000" in (study / "operation4.vtt").read_text()
    )
    assert not Study(study).case("operation4").stale


def test_one_recording_again_leaves_the_tables_whole(adapter, sample, tmp_path):
    videos, study = shutil.copytree(sample.videos, tmp_path / "videos"), tmp_path / "study"
    (videos / "broken.mp4").write_text("not a video")
    shutil.copy(videos / "operation1.mp4", videos / "twin.mp4")
    assert len(predict(adapter, videos, study).timelines) == 3
    Study(study).mark("operation2", 30, 31, "Dissection")
    timeline = recognize(adapter, (videos / "operation2.mp4").rename(videos / "renamed.mp4"), out=study)
    found = {row["video"]: row for row in table(study / "durations.csv")}
    assert list(found) == ["operation1", "operation3", "renamed", "broken", "twin"]
    assert float(found["renamed"]["Dissection"]) == timeline.durations()["Dissection"]
    assert found["twin"]["left_out"] == "A copy of operation1." and "broken.mp4" in found["broken"]["left_out"]
    assert (30, 31, "Dissection", True) in rows(study / "renamed.csv") and not Study(study).case("renamed").stale

    shutil.copy(sample.unseen, videos / "broken.mp4")
    predict(adapter, videos / "broken.mp4", study)
    assert [row["video"] for row in table(study / "durations.csv") if row["left_out"]] == ["twin"]


def test_overwriting_keeps_the_labels_in_the_history(adapter, sample, tmp_path):
    recognize(adapter, sample.unseen, out=tmp_path)
    Study(tmp_path).mark("operation4", 0, 50, "Exposure")
    recognize(adapter, sample.unseen, out=tmp_path, overwrite=True, pictures=True)
    page = tmp_path / "operation4.html"
    assert "<img" in page.read_text() and page.stat().st_mode & 0o077 == 0
    assert not any(row[3] for row in rows(tmp_path / "operation4.csv"))
    Study(tmp_path).undo()
    assert rows(tmp_path / "operation4.csv")[0] == (0, 50, "Exposure", True)


def test_frames_in_memory_go_into_a_study_too(adapter, sample, tmp_path):
    for _ in range(2):
        recognize(adapter, read_frames(sample.unseen), out=tmp_path)
    assert [row["video"] for row in table(tmp_path / "durations.csv")] == ["operation4"]


def test_a_fit_on_a_study_is_a_fit_on_what_people_said(adapter, sample, tiny_backbone, tmp_path):
    predict(adapter, sample.videos, tmp_path / "study", labels=sample.labels, export=["vtt", "elan"])
    shutil.copy(sample.labels, tmp_path / "study")
    moved = shutil.copytree(sample.videos, tmp_path / "moved")
    (moved / "operation1.mp4").rename(moved / "other.mp4")
    quick = partial(fit, backbone=tiny_backbone, estimate=False)
    ours, plain = quick(moved, tmp_path / "study"), quick(sample.videos, sample.labels, procedure=sample.procedure)
    assert ours.config.procedure == plain.config.procedure and ours.config.shots == plain.config.shots
    assert all((weights == plain.state_dict()[name]).all() for name, weights in ours.state_dict().items())


def test_guesses_teach_only_phases_that_nobody_labeled(study, tmp_path):
    study.mark("a", 0, 10, "Open")
    study.mark("b", 450, 460, "Close")
    study.rename_phase("Close", "Finish")
    with pytest.warns(AlfSurgWarning, match="Nobody has labelled Cut"):
        labels = labels_in(study.folder, [case.recording for case in study.cases()], study.procedure, guesses=True)
    assert [(row.start, row.end, row.phase, row.confidence) for row in labels["a"]] == [
        (0, 10, "Open", None),
        (235, 265, "Cut", 0.812),
    ]
    assert spans_of(labels["b"]) == [(450, 460, "Finish")]
