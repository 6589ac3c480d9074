"""Each frame is embedded once, and gives the same vector however it is reached."""

import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Part, Recording
from alf_surg.embedding import precision
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.sharing import my_share, shares
from alf_surg.video.find import find_recording
from alf_surg.video.frames import VideoError, frames_at
from tests.video.clips import numbered, write_clip


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(0, 145), max_size=20))
def test_whatever_the_cache_holds_the_result_is_that_of_the_pictures_alone(embedder, operation, times):
    pictures = dict(frames_at(operation, times))
    embeddings = embedder.embed(operation, times)
    assert (embeddings.times.tolist(), embeddings.duration) == (times, 140)
    assert torch.equal(embeddings.vectors, embedder.embed_pictures(pictures[time] for time in times))


def test_coarse_and_fine_passes_share_their_frames(embedder, operation, embedded):
    embedder.embed(operation, np.arange(0, 40, 4))
    embedder.embed(operation, np.arange(0, 40, 1))
    assert len(embedded) == 40


def test_times_on_one_frame_embed_it_once(embedder, tmp_path, embedded):
    recording = find_recording(write_clip(tmp_path / "op.mp4", 25, rate=Fraction(1, 4)))
    vectors = embedder.embed(recording, np.arange(99)).vectors
    assert torch.equal(embedder.embed(recording, np.arange(0.5, 99)).vectors, vectors)
    assert len(embedded) == len(vectors.unique(dim=0)) == 25


def test_cores_that_share_a_decoder_see_the_same_frames(embedder, tmp_path, monkeypatch):
    recording, times = find_recording(write_clip(tmp_path / "op.mp4", 1500)), [*np.arange(0, 20, 0.7), 55, 59]
    alone = embedder.with_cache(tmp_path / "alone").embed(recording, times).vectors
    monkeypatch.setattr("alf_surg.embedding.feed.INDEXED_FRAMES", 1000)
    monkeypatch.setattr(embedder._frozen, "decoders", 3)
    assert torch.equal(embedder.embed(recording, times).vectors, alone)


def test_parts_and_blank_frames(embedder, tmp_path):
    write_clip(tmp_path / "op" / "part1.mp4", 50)
    write_clip(tmp_path / "op" / "part2.mp4", 50, draw=lambda number: numbered(number) * (number >= 25))
    assert embedder.embed(find_recording(tmp_path / "op"), range(4)).blank.tolist() == [False, False, True, False]


def test_a_warm_cache_needs_neither_weights_nor_video(embedder, tmp_path, monkeypatch):
    recording = find_recording(path := write_clip(tmp_path / "op.mp4"))
    frames, texts = embedder.embed(recording, [0, 1]).vectors, embedder.embed_texts(["a", "b"])
    path.unlink()
    for tower in ("load_image_tower", "load_text_tower"):
        monkeypatch.setattr(type(embedder.backbone), tower, None)
    again = Embedder(embedder.pin, device="cpu")
    assert torch.equal(again.embed(recording, [0, 1]).vectors, frames)
    assert torch.equal(again.embed_texts(["b", "a", "b"]), texts[[1, 0, 1]])
    with pytest.raises(VideoError, match=r"op\.mp4"):
        embedder.embed(recording, [2])


def test_other_content_or_precision_is_not_served_from_the_cache(embedder, tmp_path, embedded):
    for first in (0, 1):
        recording = find_recording(write_clip(tmp_path / "op.mp4", range(first, first + 5)))
        embedder.embed(recording, [0])
    Embedder(embedder.backbone, precision="bf16", device="cpu").embed(recording, [0])
    assert len(embedded) == 3


def test_progress_rises_to_its_total(embedder, operation):
    reports = []
    embedder.embed(operation, range(100), lambda task, done, total: reports.append(done / total))
    assert (reports[0], reports[-1], sorted(reports)) == (0, 1, reports)


def test_threads_may_share_an_embedder_and_torchs_own_setting_stays(embedder, operation, tmp_path):
    before = torch.get_num_threads()
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda name: embedder.with_cache(tmp_path / name).embed(operation, range(30)), "ab")
    assert torch.equal(first.vectors, second.vectors)
    later = []
    (thread := threading.Thread(target=lambda: later.append(torch.get_num_threads()))).start()
    thread.join()
    assert [torch.get_num_threads(), *later] == [before, before]


def test_the_untrained_backbone_tells_the_samples_phases_apart(embedder, sample, operation):
    seen = embedder.embed(find_recording(sample.videos / "operation1.mp4"), [12, 44, 76, 98, 118]).vectors
    unseen = embedder.embed(operation, [10, 45, 80, 104, 127]).vectors
    assert (unseen @ seen.T).argmax(1).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("cosines", "chosen"), [((1, 1), "int8"), ((0.99, 1), "bf16"), ((0, 0.9), "fp32")])
def test_a_format_that_fails_its_trial_is_passed_over_and_tried_once(embedder, monkeypatch, cosines, chosen):
    results = dict(zip(("int8", "bf16"), cosines, strict=True))
    monkeypatch.setattr(precision, "_fastest_first", lambda *_: ["int8", "bf16"])
    monkeypatch.setattr(precision, "trial", lambda backbone, name, device: results.pop(name))
    assert [Embedder(embedder.backbone, device="cpu").precision for _ in range(2)] == [chosen] * 2


def test_a_trial_measures_rounding(embedder):
    assert 0.999 < precision.trial(embedder.backbone, "bf16", torch.device("cpu")) < 1 - 1e-6


@pytest.mark.parametrize("options", [{"precision": "fp8"}, {"device": "abacus"}])
def test_unknown_options_are_named(tiny_backbone, options):
    with pytest.raises(AlfSurgError, match=next(iter(options.values()))):
        Embedder(tiny_backbone, **options)


def test_the_environment_sets_the_precision_of_every_command(embedder, monkeypatch):
    monkeypatch.setenv("ALF_SURG_PRECISION", "bf16")
    assert Embedder(embedder.backbone).precision == "bf16"


@pytest.mark.parametrize("picture", [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), np.zeros((8, 8), np.uint8)])
def test_a_live_feed_must_give_rgb_bytes(embedder, picture):
    with pytest.raises(AlfSurgError, match="must be RGB"):
        embedder.embed_pictures([picture])


@given(st.lists(st.floats(1, 10_000), min_size=1, max_size=30), st.integers(1, 6))
def test_shares_cover_everything_once_and_differ_by_at_most_one_recording(durations, count):
    recordings = [Recording(str(n), (Part(None, duration),), "") for n, duration in enumerate(durations)]
    dealt = shares(recordings, count)
    assert sorted(one.name for share in dealt for one in share) == sorted(one.name for one in recordings)
    loads = [sum(one.duration for one in share) for share in dealt]
    assert max(loads) - min(loads) <= max(durations) + 1e-6
    assert my_share(recordings) == recordings
