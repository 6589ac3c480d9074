"""Fit and predict as users call them, on the synthetic operations."""

import csv
import shutil
import subprocess
import sys
from functools import partial

import pytest
import torch
from threadpoolctl import threadpool_info

from alf_surg import (
    AlfSurgError,
    AlfSurgForPhaseRecognition,
    LiveRecognizer,
    fit,
    read_frames,
    read_labels,
    recognize,
    score,
    suggest,
)
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.video.write import write_video


@pytest.fixture
def quick_fit(sample, tiny_backbone):
    return partial(fit, sample.videos, backbone=tiny_backbone, estimate=False)


def test_python_and_the_command_line_give_one_timeline(cli, sample, tiny_backbone, adapter, tmp_path):
    options = ["--labels", sample.labels, "--procedure", sample.procedure, "--backbone", tiny_backbone]
    status, out, _ = cli("fit", sample.videos, *options, "--out", tmp_path / "site")
    assert status == 0 and "Expected F1" in out and "3 recordings" in out
    assert (tmp_path / "site/model.safetensors").read_bytes() == (adapter / "model.safetensors").read_bytes()

    assert cli("predict", tmp_path / "site", sample.unseen, "--out", tmp_path / "results").status == 0
    header, *rows = csv.reader((tmp_path / "results/operation4.csv").read_text().splitlines())
    timeline = recognize(AlfSurgForPhaseRecognition.from_pretrained(adapter), sample.unseen)
    assert header == ["video", "start", "end", "phase", "confidence"]
    assert [(float(a), float(b), phase, float(sure)) for _, a, b, phase, sure in rows] == [
        (segment.start, segment.end, segment.phase, segment.confidence) for segment in timeline.segments
    ]
    assert score(timeline, sample.truth).f1 > 95 and timeline.end == 140
    assert not any(segment.atoms for segment in timeline)
    assert (tmp_path / "results/operation4.html").exists()


def test_the_seed_decides_the_adapter_and_leaves_the_callers_randomness(quick_fit, sample):
    before = torch.get_rng_state()
    first, again, other = (quick_fit(sample.labels, method="paper", seed=seed) for seed in (0, 0, 1))
    torch.testing.assert_close(first.state_dict(), again.state_dict(), atol=0, rtol=0)
    assert not torch.equal(first.scorer.fusion.value.up, other.scorer.fusion.value.up)
    assert torch.equal(before, torch.get_rng_state())
    assert score(timeline := recognize(first, sample.unseen), sample.truth).f1 > 85
    assert all(segment.atoms for segment in timeline)


def test_an_adapter_holds_no_name_path_or_frame(adapter, sample, tiny_backbone):
    from alf_surg.api.adapter import embedder_for
    from alf_surg.functional import unit
    from alf_surg.video.find import find_recordings

    stored = b"".join(path.read_bytes() for path in adapter.iterdir())
    assert not any(str(text).encode() in stored for text in ("operation1", sample.videos, tiny_backbone))
    model, recordings = AlfSurgForPhaseRecognition.from_pretrained(adapter), find_recordings(sample.videos)
    frames = torch.cat([embedder_for(model).embed(one, range(128)).vectors for one in recordings])
    tensors = model.state_dict().values()
    rows = [one.movedim(axis, -1) for one in tensors for axis in range(one.ndim) if one.shape[axis] == frames.shape[1]]
    rows = torch.cat([one.reshape(-1, frames.shape[1]) for one in rows])

    def likeness(kept):
        """How near a row comes to a frame at any scale, with or without the frames' mean."""
        pairs = ((kept, frames - frames.mean(0)), (kept - frames.mean(0), frames - frames.mean(0)))
        return max((unit(a.double()) @ unit(b.double()).T).max() for a, b in pairs)

    noisy_copy = 3 * (frames[:1] - frames.mean(0)) * (1 + 0.005 * torch.randn(frames.shape[1]))
    assert likeness(rows) < 0.9999 < likeness(noisy_copy)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("operation1,0,10,Exposure\noperation1,30,40,Disection", "Dissection"),
        ("operation1,0,10,Exposure\noperation2,0,10,Exposure", "at least two phases"),
        ("operation1,0,10,Exposure\noperation1,30,400,Dissection", "operation1"),
        (None, "labels.csv"),
    ],
)
def test_a_mistake_ends_in_one_message_and_writes_nothing(cli, sample, tiny_backbone, tmp_path, rows, cause):
    if rows:
        (tmp_path / "labels.csv").write_text(f"video,start,end,phase\n{rows}\n")
    options = ["--labels", tmp_path / "labels.csv", "--procedure", sample.procedure, "--backbone", tiny_backbone]
    status, _, err = cli("fit", sample.videos, *options, "--out", tmp_path / "site")
    assert status == 2 and cause in err and len(err.splitlines()) == 1
    assert not (tmp_path / "site").exists()


def test_a_small_overrun_is_trimmed_and_an_unshown_phase_left_out(quick_fit, sample, tmp_path):
    (labels := tmp_path / "l.csv").write_text(
        "video,start,end,phase\noperation1,0,9,exposure\noperation1,110,132,Rinsing"
    )
    with pytest.warns(AlfSurgWarning) as notes:
        model = quick_fit(labels, procedure=sample.procedure)
    said = " ".join(str(note.message) for note in notes)
    assert "trimmed" in said and "Dissection, Clipping, Bagging" in said
    assert model.config.phases == ("Exposure", "Rinsing")


def test_only_some_unlabeled_recordings_are_embedded(quick_fit, tmp_path, monkeypatch):
    monkeypatch.setattr("alf_surg.api.inputs.MAX_UNLABELED", 1)
    monkeypatch.setenv("ALF_SURG_CACHE", str(tmp_path / "cache"))
    (tmp_path / "l.csv").write_text("video,start,end,phase\noperation1,0,9,A\noperation1,30,39,B")
    tasks = set()
    with pytest.warns(AlfSurgWarning, match="2 recordings without labels, 1 are used"):
        quick_fit(tmp_path / "l.csv", steps=0, progress=lambda task, *_: tasks.add(task))
    assert "Embedding operation1" in tasks and sum(task.startswith("Embedding") for task in tasks) == 2


def test_a_folder_of_clips_needs_no_label_file(sample, tiny_backbone, tmp_path):
    frames = [picture for _, picture in read_frames(sample.videos / "operation1.mp4")]
    for row in read_labels(sample.labels)["operation1"]:
        (tmp_path / row.phase).mkdir()
        write_video(tmp_path / row.phase / "clip.mp4", frames[int(row.start) : int(row.end)], 1)
    model = fit(tmp_path, backbone=tiny_backbone)
    assert model.config.estimate is None and "Too few" in model.config.outlook
    assert score(recognize(model, sample.videos / "operation1.mp4"), sample.truth).f1 > 90


def test_learning_keeps_to_one_core_and_gives_the_others_back(quick_fit, sample):
    def threads():
        blas = (pool["num_threads"] for pool in threadpool_info() if pool["prefix"] == "libscipy_openblas")
        return torch.get_num_threads(), max(blas, default=1)

    before, during = threads(), {}
    quick_fit(
        sample.labels,
        method="paper",
        decoder=True,
        steps=1,
        progress=lambda task, *_: during.setdefault(task, threads()),
    )
    assert during["Training"] == during["Self-training"] == (1, 1) and threads() == before


def test_the_wrong_backbone_is_refused(adapter, sample, tiny_backbone, tmp_path):
    other = shutil.copytree(tiny_backbone, tmp_path / "other")
    weights = (other / "model.safetensors").read_bytes()
    (other / "model.safetensors").write_bytes(weights[:-4] + bytes([1, 2, 3, 4]))
    with pytest.raises(AlfSurgError, match="was fitted with the backbone"):
        recognize(adapter, sample.unseen, backbone=other)


def test_an_adapter_is_not_replaced_unasked(quick_fit, adapter, sample):
    with pytest.raises(AlfSurgError, match="--overwrite"):
        quick_fit(sample.labels, out=adapter)


def test_a_correction_is_kept_and_goes_back_into_fit(cli, adapter, sample, tiny_backbone, tmp_path):
    predict, result = partial(cli, "predict", adapter, sample.unseen, "--out", tmp_path), tmp_path / "operation4.csv"
    assert predict().status == predict("--online").status == predict().status == 0
    result.write_text(corrected := result.read_text().replace("Rinsing", "Washing"))
    status, _, err = predict()
    assert status == 2 and "'Washing' is not a phase" in err and result.read_text() == corrected

    model = fit(sample.unseen, tmp_path, backbone=tiny_backbone)
    assert recognize(model, sample.unseen).segments[-1].phase == "Washing" and model.config.estimate is None
    assert predict("--overwrite").status == 0 and "Rinsing" in result.read_text()


def test_somebodys_own_page_is_not_replaced_by_a_report(cli, adapter, sample, tmp_path):
    (page := tmp_path / "operation4.html").write_text("the recorder's summary")
    status, _, err = cli("predict", adapter, sample.unseen, "--out", tmp_path)
    assert status == 2 and "operation4.html" in err and page.read_text() == "the recorder's summary"


def test_namesakes_and_a_bad_file_lose_nothing(cli, adapter, sample, tmp_path):
    for day, source in (("monday", sample.unseen), ("tuesday", sample.videos / "operation1.mp4")):
        (tmp_path / "in" / day).mkdir(parents=True)
        shutil.copy(source, tmp_path / "in" / day / "op.mp4")
    (tmp_path / "in/broken.mp4").write_bytes(b"not a video")
    status, _, err = cli("predict", adapter, tmp_path / "in", "--out", tmp_path / "out")
    assert status == 2 and "broken.mp4" in err and (tmp_path / "out/index.html").exists()
    assert {name: one.end for name, one in read_labels(tmp_path / "out").items()} == {
        "monday/op": 140,
        "tuesday/op": 128,
    }

    statuses = [
        cli("predict", adapter, tmp_path / "in" / day, "--out", tmp_path / "apart").status
        for day in ("monday", "tuesday")
    ]
    ends = {name: one.end for name, one in read_labels(tmp_path / "apart").items()}
    assert statuses == [0, 0] and ends == {"op": 140, "tuesday/op": 128}


def test_a_test_pattern_is_flagged_in_the_result(cli, adapter, tmp_path):
    bars = torch.tensor([[255, 255, 0], [0, 255, 255], [0, 255, 0], [255, 0, 255]], dtype=torch.uint8)
    write_video(tmp_path / "bars.mp4", [bars.repeat_interleave(16, 0).expand(48, 64, 3).contiguous().numpy()] * 60, 1)
    status, _, err = cli("predict", adapter, tmp_path / "bars.mp4", "--out", tmp_path)
    assert status == 0 and "unlike" in err and "unlike" in (tmp_path / "bars.csv").read_text()


def test_a_live_feed_agrees_with_the_online_timeline(adapter, sample):
    live, timeline = LiveRecognizer(adapter), recognize(adapter, sample.unseen, online=True)
    moments = [live.step(picture, seconds) for seconds, picture in read_frames(sample.unseen)]
    assert [moment.phase for moment in moments] == [frame.phase for frame in timeline.detail]
    assert timeline.online and score(timeline, sample.truth).f1 > 85
    with pytest.raises(AlfSurgError, match="reset"):
        live.step(next(read_frames(sample.unseen))[1], 0)


def test_the_first_suggestions_cover_every_phase(cli, sample, tiny_backbone):
    status, out, _ = cli("suggest", sample.videos, "--count", 8, "--backbone", tiny_backbone)
    rows, truth = list(csv.DictReader(out.splitlines())), read_labels(sample.truth)
    found = {s.phase for row in rows for s in truth[row["video"]] if s.start <= float(row["start"]) + 4 < s.end}
    assert status == 0 and len(rows) == 8 and len(found) == 5 and not any(row["phase"] for row in rows)


def test_later_suggestions_avoid_the_labels(sample, tiny_backbone):
    labels = read_labels(sample.labels)
    suggested = suggest(sample.videos, sample.labels, procedure=sample.procedure, backbone=tiny_backbone, count=4)
    rows = [(timeline.video, row) for timeline in suggested for row in timeline]
    assert len(rows) == 4 and all(row.duration == 8 and row.confidence for _, row in rows)
    assert not any(row.start < old.end and old.start < row.end for video, row in rows for old in labels[video])


def test_the_demo_runs_and_spares_a_users_files(cli, tiny_backbone, tmp_path):
    status, out, _ = cli("demo", "--out", tmp_path / "demo", "--backbone", tiny_backbone)
    assert status == 0 and float(out.split("F1 ")[1].split()[0]) > 90
    assert (tmp_path / "demo/timeline.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "results").mkdir()
    assert cli("demo", "--out", tmp_path, "--backbone", tiny_backbone).status == 2


def test_help_loads_no_torch():
    check = "import sys, alf_surg.cli.main; assert not {'torch', 'transformers', 'gradio'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
