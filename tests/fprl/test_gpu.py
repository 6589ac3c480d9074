"""Needs CUDA, and nothing from outside."""

import pytest
import torch

from alf_surg import finetune, pretrain
from alf_surg.functional.scan.selective import default_backend
from alf_surg.nn import BidirectionalMambaMixer
from tests.fprl import layouts
from tests.fprl.test_scan import assert_matches_plain, inputs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("shape", [(4, 392, 768, 16), (8, 19, 768, 16), (2, 33, 40, 5), (1, 1, 1, 1)])
def test_triton_matches_the_plain_scan(shape):
    assert_matches_plain("triton", inputs(*shape, device="cuda"))


def test_a_mixer_takes_triton_and_matches_the_cpu():
    mixer, tokens = BidirectionalMambaMixer(384), torch.randn(2, 196, 384)
    wanted = mixer(tokens)
    with torch.autocast("cuda", torch.bfloat16):
        found = mixer.cuda()(tokens.cuda())
    assert default_backend(found) == "triton"
    torch.testing.assert_close(found.float().cpu(), wanted, rtol=3e-2, atol=2e-2)


def test_pretraining_and_then_segmentation(videos, teacher, tmp_path):
    pretrain(videos, tmp_path / "encoder", size="tiny", teacher=teacher, steps=4, figure=tmp_path / "masks.png")
    stills = layouts.write_folder(tmp_path / "stills")
    options = {"encoder": tmp_path / "encoder", "steps": 60, "learning_rate": 0.01}
    assert finetune("segmentation", stills, tmp_path / "out", **options).scores["dice"] > 70
