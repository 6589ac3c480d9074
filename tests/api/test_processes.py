"""Whole processes: `accelerate launch`, and a fit that is killed."""

import os
import shutil
import socket
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import torch

from alf_surg import AlfSurgForPhaseRecognition, fit, predict, recognize, score

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_fewshot.py"
FILLING = Path(__file__).with_name("filling_disk.py")


def launch(*words):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    command = [*launcher, "--main_process_port", str(port), *map(str, words)]
    done = subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_process_prints_everything_and_keeps_its_exit_status(tmp_path):
    def run(*words):
        return subprocess.run([sys.executable, "-m", "alf_surg", *words], capture_output=True, text=True)

    (labels := tmp_path / "labels.csv").write_text(table := "video,start,end,phase\nop,0,5,A\n")
    assert run("labels", labels).stdout == table
    assert run("--version").stdout == f"alf-surg {metadata.version('alf-surg')}\n"
    assert run("labels", tmp_path / "absent.csv").returncode == 2


def test_two_processes_fit_one_adapter(sample, tiny_backbone, tmp_path):
    assert "in 2 process" in launch(EXAMPLE, "--backbone", tiny_backbone, "--method", "paper", "--out", tmp_path)
    options = {"procedure": sample.procedure, "backbone": tiny_backbone, "method": "paper", "estimate": False}
    untrained, alone = (fit(sample.videos, sample.labels, steps=steps, **options) for steps in (0, None))
    shared = AlfSurgForPhaseRecognition.from_pretrained(tmp_path)
    moved, moved_alone = (one.scorer.fusion.value.up - untrained.scorer.fusion.value.up for one in (shared, alone))
    assert 0.3 < torch.cosine_similarity(moved.flatten(), moved_alone.flatten(), 0) < 0.9999  # other episodes, one aim
    assert score(recognize(shared, sample.unseen), sample.truth).f1 > 85


def test_two_processes_predict_what_one_does(adapter, sample, tmp_path):
    launch("-m", "alf_surg", "predict", adapter, sample.videos, "--out", tmp_path / "two")
    predict(adapter, sample.videos, tmp_path / "one")
    one, two = ({path.name: path.read_text() for path in (tmp_path / name).glob("*.csv")} for name in ("one", "two"))
    assert one == two and len(one) == 5


KILLED_FIT = """
import os, signal, sys
from alf_surg import fit

def die(task, done, total):
    if task == "Self-training":
        os.kill(os.getpid(), signal.SIGKILL)

videos, labels, procedure, backbone, out = sys.argv[1:]
fit(videos, labels, procedure=procedure, backbone=backbone, out=out, progress=die)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_fit_leaves_nothing_and_then_gives_the_same_adapter(
    cli, adapter, sample, tiny_backbone, tmp_path, monkeypatch
):
    monkeypatch.setenv("ALF_SURG_CACHE", str(tmp_path / "cache"))
    paths = [sample.videos, sample.labels, sample.procedure, tiny_backbone, tmp_path / "site"]
    assert subprocess.run([sys.executable, "-c", KILLED_FIT, *paths]).returncode == -9
    assert not (tmp_path / "site").exists()
    cli("fit", paths[0], "--labels", paths[1], "--procedure", paths[2], "--backbone", paths[3], "--out", paths[4])
    again, whole = (AlfSurgForPhaseRecognition.from_pretrained(path).config for path in (paths[4], adapter))
    assert again.weights_sha256 == whole.weights_sha256


def test_on_a_disk_that_fills_up_nothing_is_lost_or_half_written(sample, tiny_backbone, tmp_path):
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m disk "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*small_disk, "true"]).returncode:
        pytest.skip("needs to mount a small disk in a namespace of its own")
    paths = [tmp_path, sample.videos, sample.labels, tiny_backbone]
    done = subprocess.run([*small_disk, sys.executable, FILLING, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
