"""Files of each format version, as they were first written. Later releases must open them, so never write them anew."""

import shutil
from pathlib import Path

import pytest
import torch

from alf_surg import EndoMambaModel
from alf_surg.embedding.embedder import Embedder
from alf_surg.training.checkpoint import Checkpoint
from alf_surg.training.loop import train
from tests.fprl.test_loop import RECIPE, Regression, batch

FIXTURES = Path(__file__).with_name("fixtures")


def test_an_encoder_of_format_1_gives_what_it_gave():
    clip = torch.arange(2 * 3 * 16 * 16.0).view(1, 2, 3, 16, 16).sin()
    found = EndoMambaModel.from_pretrained(FIXTURES / "encoder-v1")(clip).pooler_output[0, 1, :4]
    assert found.tolist() == pytest.approx([0.406481, 0.427463, 1.192078, 0.477631], abs=1e-4)
    assert Embedder(FIXTURES / "encoder-v1").dim == 16


def test_a_loaded_encoder_asks_the_hub_for_no_kernel():
    assert not EndoMambaModel.from_pretrained(FIXTURES / "encoder-v1").use_kernels


def test_a_checkpoint_of_format_1_resumes(tmp_path):
    checkpoint = Checkpoint(Path(shutil.copy(FIXTURES / "checkpoint-v1.safetensors", tmp_path)), {"seed": 0})
    steps = []
    resumed = train(Regression(), batch, RECIPE, checkpoint=checkpoint, progress=lambda *at: steps.append(at[1]))
    assert steps == [5, 6, 7, 8]
    assert resumed["loss"] == pytest.approx(train(Regression(), batch, RECIPE)["loss"], rel=1e-4)
