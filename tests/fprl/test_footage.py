"""Reading windows, and the cache of small frames."""

import stat

import numpy as np
import pytest
import torch
from PIL import Image

from alf_surg.api.cache import cache
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.data.views import Sampling
from alf_surg.fprl import footage as module
from alf_surg.fprl.footage import Footage
from alf_surg.training.workers import in_workers
from alf_surg.video.find import find_recordings
from alf_surg.video.frames import read_frames

SAMPLING = Sampling(short_side=48)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 8)
    monkeypatch.setattr(module, "SPARE_DISK", 0)
    monkeypatch.setenv("ALF_SURG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def opened(videos, cap=1e9, windows=1):
    footage = Footage(find_recordings(videos), SAMPLING)
    footage.cache_frames(windows, cap)
    return footage


def draw(footage, seed=0):
    return footage.draw(32, np.random.default_rng(seed))


def held(folder):
    return sum(file.stat().st_size for file in folder.rglob("*.safetensors"))


def test_a_frame_is_the_videos_own_and_knows_its_shape(videos):
    frames = np.stack([picture for _, picture in read_frames(videos / "patient60.mp4", fps=10)]).astype(int)
    for number, image in zip([7, 8, 59], opened(videos / "patient60.mp4").read(0, [7, 8, 59]), strict=True):
        assert np.abs(frames - np.asarray(image.resize((64, 48)))).mean((1, 2, 3)).argmin() == number
        assert float(image.info["comment"]) == pytest.approx(64 / 48, abs=1e-3)


def test_a_second_pass_decodes_nothing_and_reads_the_same(videos, monkeypatch):
    uncached, first = draw(opened(videos, cap=0)), draw(opened(videos))
    monkeypatch.setattr(module, "images_at", lambda _, times: [] if not len(times) else pytest.fail("decoded again"))
    for again in (first, draw(opened(videos))):
        torch.testing.assert_close(again, uncached, rtol=0, atol=0)


def test_a_damaged_cache_is_made_again(videos, folder):
    first, size = draw(opened(videos)), held(folder)
    for file in folder.rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-50] + bytes(50))
    assert torch.equal(draw(opened(videos))["pictures"], first["pictures"]) and held(folder) == size


def test_the_cap_holds_across_workers_and_runs(videos, folder):
    for _ in range(2):
        footage = opened(videos, cap=90_000)
        list(in_workers(lambda seed, footage=footage: draw(footage, seed), range(2), workers=2))
        assert 20_000 < held(folder) <= 90_000


def test_other_videos_give_way_only_when_there_is_no_room(videos, folder):
    draw(opened(videos / "patient60.mp4"))
    size = held(folder)
    opened(videos / "patient20.mp4")
    assert held(folder) == size > 0
    opened(videos / "patient20.mp4", cap=size)
    assert held(folder) == 0


def test_a_short_run_over_a_large_archive_caches_nothing(videos, folder, monkeypatch):
    monkeypatch.setattr(module, "FEW_FRAMES", 0)
    draw(opened(videos, windows=5))
    assert held(folder) == 0
    draw(opened(videos, windows=6))
    assert held(folder) > 0


def test_frames_are_private_nameless_listed_and_cleared(videos, folder):
    draw(opened(videos))
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 or "patient" in path.name for path in folder.rglob("*"))
    size = held(folder)
    assert sum(entry.size for entry in cache(videos, clear=True).entries) == size > 0 == held(folder)


def test_a_damaged_recording_is_passed_over(videos, tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(9):
        Image.new("RGB", (40, 30), "red").save(tmp_path / f"frames/{number}.png")
    footage = opened([f"{tmp_path}/frames@1fps", videos])
    for frame in (tmp_path / "frames").iterdir():
        frame.write_bytes(b"cut short")
    with pytest.warns(AlfSurgWarning, match="Another window"):
        drawn = footage.draw(8, np.random.default_rng(0))["frames"][:, 0, 0]
    assert len(drawn) == 8 and all(footage.recordings[video].name.startswith("patient") for video in drawn)
