"""`alf-surg pretrain`, end to end."""

import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from accelerate.tracking import GeneralTracker
from PIL import Image
from safetensors.torch import load_file

from alf_surg import EndoMambaModel, VideoMambaModel, fit, pretrain, recognize
from alf_surg.embedding.embedder import Embedder
from alf_surg.fprl.teacher import load_teacher
from alf_surg.models.fprl.configuration import VideoMambaConfig
from alf_surg.video.write import write_video
from tests.fprl.test_encoders import SIZES

STEPS = 12
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


class Notebook(GeneralTracker):
    name, requires_logging_directory, tracker = "notebook", False, None

    def store_init_configuration(self, values):
        self.settings, self.rows = values, {}

    def log(self, values, step):
        self.rows[step] = values


@pytest.fixture(scope="module")
def words(videos, teacher):
    return ["pretrain", str(videos), "--size", "tiny", "--teacher", str(teacher), "--batch-size", "2"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, videos, teacher):
    out, notebook = tmp_path_factory.mktemp("encoder"), Notebook()
    pretrain(videos, out, size="tiny", teacher=teacher, batch_size=2, steps=STEPS, tracker=notebook)
    return out, notebook


def test_losses_fall_and_are_tracked(trained):
    out, notebook = trained
    rows = list(csv.DictReader((out / "losses.csv").read_text().splitlines()))
    assert [float(row["past"]) for row in rows] == pytest.approx([row["past"] for row in notebook.rows.values()], 1e-4)
    assert len(rows) == STEPS and float(rows[-1]["past"]) < 0.9 * float(rows[0]["past"])


def test_the_folder_names_no_video_and_shows_no_frame(trained, videos, teacher):
    files = {path.name: path.read_bytes() for path in trained[0].iterdir()}
    assert set(files) == {"README.md", "config.json", "model.safetensors", "checkpoint.safetensors", "losses.csv"}
    assert not any(name.encode() in content for name in ("patient", str(teacher)) for content in files.values())


def test_a_killed_run_resumes_to_the_same_weights(cli, words, trained, tmp_path):
    words = [*words, "--out", str(tmp_path), "--steps", str(STEPS), "--save-every", "2"]
    with subprocess.Popen([sys.executable, "-m", "alf_surg", *words]) as run:
        while not (tmp_path / "checkpoint.safetensors").exists() and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    assert 0 < len(load_file(tmp_path / "checkpoint.safetensors")["history/loss"]) < STEPS
    assert cli(*words).status == 0
    for name in ("model.safetensors", "losses.csv"):
        assert (tmp_path / name).read_bytes() == (trained[0] / name).read_bytes()


def test_neither_cores_nor_workers_nor_the_cache_change_the_weights(videos, teacher, trained, tmp_path, monkeypatch):
    monkeypatch.setenv("ALF_SURG_CACHE", str(tmp_path / "cache"))
    usual = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        pretrain(videos, tmp_path, size="tiny", teacher=teacher, batch_size=2, steps=STEPS, workers=0, cache_gb=0)
    finally:
        torch.set_num_threads(usual)
    assert (tmp_path / "model.safetensors").read_bytes() == (trained[0] / "model.safetensors").read_bytes()
    assert not list((tmp_path / "cache").rglob("*.safetensors"))


def test_two_processes_hold_the_same_parameters_in_every_module(words, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    script = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", Path(__file__).with_name("two_processes.py")]
    options = [*words[1:], "--out", tmp_path / "out", "--steps", "3", "--accumulate", "2"]
    subprocess.run([*torchrun, *script, *options], env=ONE_THREAD | {"CUDA_VISIBLE_DEVICES": ""}, check=True)
    first, second = (load_file(tmp_path / f"process{rank}.safetensors") for rank in (0, 1))
    assert not torch.equal(first.pop("first batch"), second.pop("first batch"))
    assert {key.split(".")[0] for key in first} >= {"encoder", "masking", "decoder", "completion", "prediction"}
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert EndoMambaModel.from_pretrained(tmp_path / "out").config.history["windows a step"] == 8


def test_one_step_of_small_at_the_published_settings(videos, tmp_path):
    VideoMambaModel(VideoMambaConfig(num_hidden_layers=1)).save_pretrained(tmp_path / "teacher")
    student = pretrain(videos, tmp_path / "out", size="small", teacher=tmp_path / "teacher", batch_size=2, steps=1)
    assert student.num_parameters() == 24_461_568
    [row] = csv.DictReader((tmp_path / "out/losses.csv").read_text().splitlines())
    assert 0.5 < float(row["past"]) < 1.5 and 0.5 < float(row["reconstruction"]) < 3
    (tmp_path / "out/checkpoint.safetensors").unlink()  # 700 MB


def test_frame_folders_bf16_and_the_figure(cli, teacher, tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(9):
        Image.new("RGB", (40, 30), (200, 20 * number, 90)).save(tmp_path / f"frames/{number}.png")
    options = ["--steps", 1, "--batch-size", 2, "--precision", "bf16", "--figure", tmp_path / "masks.png"]
    assert (
        cli("pretrain", f"{tmp_path}/frames@1fps", "--out", tmp_path / "out", "--teacher", teacher, *options).status
        == 0
    )
    assert Image.open(tmp_path / "masks.png").width > 500


def test_it_serves_as_a_backbone_frame_by_frame(trained, sample):
    pictures = list(np.random.default_rng(0).integers(30, 255, (3, 50, 70, 3), np.uint8))
    embedder = Embedder(trained[0])
    torch.testing.assert_close(embedder.embed_pictures(pictures)[2:], embedder.embed_pictures(pictures[2:]))
    model = fit(sample.videos, labels=sample.labels, procedure=sample.procedure, backbone=trained[0], fps=0.5)
    assert len({segment.phase for segment in recognize(model, sample.unseen).segments}) > 2


TOWER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 4, "image_size": 8}


@pytest.mark.parametrize("family", ["ViT", "Dinov2WithRegisters", "CLIPVision", "SiglipVision"])
def test_any_vit_teaches_on_the_students_grid(family, tmp_path):
    getattr(transformers, f"{family}Model")(getattr(transformers, f"{family}Config")(**TOWER)).save_pretrained(tmp_path)
    pictures = torch.zeros(1, 2, 3, 12, 12, dtype=torch.uint8)
    pictures[0, 1, :, :4, 8:] = 255
    calm, marked = load_teacher(tmp_path).look(pictures, grid=3)[0]
    assert calm.shape == (9, 16) and (calm - marked).norm(dim=-1).argmax() == 2


def test_videomambas_own_file_teaches(tmp_path):
    torch.save(VideoMambaModel(VideoMambaConfig(**SIZES)).state_dict(), tmp_path / "videomamba.pth")
    tokens = load_teacher(tmp_path / "videomamba.pth").look(torch.zeros(1, 2, 3, 9, 9, dtype=torch.uint8), grid=5)
    assert tokens.shape == (1, 2, 25, 16)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--seed", 1], "differs in seed"),
        (["--preset", "random-masking"], "differs in adaptive_masking"),
        (["--steps", 2], f"already at step {STEPS}"),
        (["--preset", "best"], "no such preset"),
        (["--size", "huge"], "no such size"),
        (["--batch-size", 1], "at least 2"),
        (["--learning-rate", 0], "above 0"),
        (["--tracker", "pigeon"], "no such tracker"),
        (["--figure", "masks.doc"], "masks.doc"),
    ],
)
def test_mistakes_are_plain_and_lose_nothing(cli, words, trained, options, message):
    before = (trained[0] / "model.safetensors").stat().st_mtime_ns
    finished = cli(*words, "--out", trained[0], "--steps", STEPS, *options)
    assert finished.status == 2 and message in finished.err
    assert (trained[0] / "model.safetensors").stat().st_mtime_ns == before


def test_another_model_is_not_overwritten(cli, words, teacher):
    assert "already holds" in cli(*words, "--out", teacher).err


def test_a_video_too_short_for_three_views_is_named(cli, tmp_path):
    write_video(tmp_path / "blink.mp4", np.full((4, 32, 32, 3), 99, np.uint8), 10)
    assert "blink: pre-training needs" in cli("pretrain", tmp_path / "blink.mp4", "--out", tmp_path / "out").err
