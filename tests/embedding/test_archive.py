"""The cache under kills, damage, full disks and several writers, and the commands around it."""

import errno
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from alf_surg.core.errors import AlfSurgError
from alf_surg.video.find import find_recording, find_recordings
from alf_surg.video.frames import VideoError, frames_at
from tests.video.clips import write_clip

TIMES = range(140)
# `embed`, saving after each batch and killed outright when it first reports some of a recording done.
KILLED = """
import os, signal, sys
from alf_surg.api.embed import embed
from alf_surg.embedding import shards
shards.SAVE_EVERY = 0
embed(sys.argv[1], backbone=sys.argv[2], pooled=True, progress=lambda task, done, _: done and os.kill(os.getpid(), 9))
"""


def shards_of(embedder):
    return sorted(embedder.cache.folder.glob("*/frames/**/*.safetensors"))


@pytest.fixture
def expected(embedder, operation, tmp_path):
    return embedder.with_cache(tmp_path / "elsewhere").embed(operation, TIMES).vectors


def test_after_a_kill_work_goes_on_within_the_recording(embedder, operation, expected, embedded, tiny_backbone):
    words = [sys.executable, "-c", KILLED, operation.parts[0].path, tiny_backbone]
    killed = subprocess.run(words, env=os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""})
    assert killed.returncode == -signal.SIGKILL
    assert torch.equal(embedder.embed(operation, TIMES).vectors, expected)
    assert 0 < len(embedded) < len(TIMES)


def test_ctrl_c_keeps_what_was_done(embedder, operation, embedded):
    def interrupt(task, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embedder.embed(operation, TIMES, interrupt)
    embedder.embed(operation, TIMES)
    assert len(embedded) == len(TIMES)


@pytest.mark.parametrize("spoil", [lambda old: old[:100], lambda old: b"", lambda old: old[:-999] + b"!" + old[-998:]])
def test_a_damaged_shard_is_made_again_and_the_others_stay(embedder, operation, expected, embedded, spoil):
    embedder.embed(operation, TIMES[:20])
    (shard,) = shards_of(embedder)
    embedder.embed(operation, TIMES)
    shard.write_bytes(spoil(shard.read_bytes()))
    for _ in range(2):
        assert torch.equal(embedder.embed(operation, TIMES).vectors, expected)
    assert len(embedded) == len(TIMES) + 20


def test_a_full_disk_loses_nothing_and_leaves_nothing(embedder, operation, expected, monkeypatch):
    def half_written(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    embedder.embed(operation, TIMES[:20])
    before = sorted(embedder.cache.folder.rglob("*"))
    with monkeypatch.context() as patch, pytest.raises(AlfSurgError, match=r"No space left.*ALF_SURG_CACHE"):
        patch.setattr(Path, "write_bytes", half_written)
        embedder.embed(operation, TIMES)
    assert sorted(embedder.cache.folder.rglob("*")) == before
    assert torch.equal(embedder.embed(operation, TIMES).vectors, expected)


def swap(first, second):
    first.rename(spare := first.with_name("spare"))
    second.rename(first)
    spare.rename(second)


def grow(first, second):
    first.write_bytes(first.read_bytes() + second.read_bytes())


def patch(first, second):
    """In place, with the size and the dates as they were."""
    before = first.stat()
    with first.open("r+b") as file:
        file.seek(before.st_size // 2)
        file.write(bytes(200))
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("change", [swap, grow, patch])
@pytest.mark.parametrize("when", ["after it was found", "while it is read"])
def test_a_file_that_changes_leaves_no_frames_under_its_old_content(embedder, tmp_path, change, when):
    first, second = (write_clip(tmp_path / f"{start}.ts", range(start, start + 100)) for start in (0, 100))
    recording, copy = find_recording(first), find_recording(shutil.copy(first, tmp_path / "copy.ts"))
    changes = [lambda: change(first, second)]
    if when == "after it was found":
        changes.pop()()
    with pytest.raises(VideoError, match=r"0\.ts: changed while"):
        embedder.embed(recording, range(4), lambda *_: changes and changes.pop()())
    assert torch.equal(embedder.embed(copy, range(4)).vectors, embedder.embed_frames(frames_at(copy, range(4))).vectors)


def test_a_patch_that_the_fingerprint_misses_is_another_content(embedder, tmp_path, embedded, monkeypatch):
    monkeypatch.setattr("alf_surg.video.fingerprint.HASHED_BYTES", 256)
    monkeypatch.setattr("alf_surg.video.fingerprint.BLOCKS", 2)
    before = find_recording(path := write_clip(tmp_path / "op.ts", 100))
    embedder.embed(before, [0])
    patch(path, None)
    assert find_recording(path).fingerprint == before.fingerprint
    embedder.embed(find_recording(path), [0])
    assert len(embedded) == 2


def test_only_its_owner_can_read_the_cache_and_it_names_no_recording(embedder, operation):
    embedder.embed(operation, [0])
    embedder.embed_texts(["a hook"])
    for path in (embedder.cache.folder, *embedder.cache.folder.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert operation.name.encode() not in os.fsencode(path.name) + (path.read_bytes() if path.is_file() else b"")


def test_two_processes_write_one_entry_at_once_and_share_the_rest(embedder, sample, tiny_backbone, tmp_path, embedded):
    videos = shutil.copytree(sample.videos, tmp_path / "videos")
    shutil.copy(videos / "operation2.mp4", videos / "copy.mp4")  # the two longest, so each process gets one
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", "-m", "alf_surg"]
    words = [*launch, "embed", videos, "--backbone", tiny_backbone]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    recordings = find_recordings(videos)
    assert sorted(line.partition(":")[0] for line in done.stdout.splitlines()) == [one.name for one in recordings]
    embedder = embedder.using(embedder.backbone.patch_features)
    shared = [embedder.embed(recording, TIMES[:120]).vectors for recording in recordings]
    assert not embedded
    assert torch.equal(shared[0], embedder.with_cache(tmp_path / "alone").embed(recordings[0], TIMES[:120]).vectors)


def test_one_bad_file_does_not_stop_a_batch(cli, embedder, sample, tiny_backbone, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    done = cli("embed", tmp_path / "broken.mp4", sample.unseen, "--backbone", tiny_backbone, "--fps", 0.1)
    assert (done.status, done.out) == (2, "operation4: 14 frames are in the cache.\n")
    assert "broken.mp4: not a video" in done.err


def test_the_cache_is_listed_and_cleared_and_other_files_stay(cli, embedder, sample, operation):
    for recording in (*find_recordings(sample.videos), operation):
        embedder.embed(recording, [0])
    (other := embedder.cache.folder / "notes.txt").write_text("mine")
    assert "4 recordings" in cli("cache").out
    assert cli("cache", sample.unseen, "--clear").out.startswith("operation4")
    assert "3 recordings" in cli("cache").out
    cli("cache", "--clear")
    assert list(embedder.cache.folder.iterdir()) == [other]
