import numpy as np
import pytest
import torch
from transformers import Dinov2Config, Dinov2Model

from alf_surg.pretrained import quietly
from alf_surg.video.write import write_video
from tests.hub.server import hub  # noqa: F401


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def teacher(tmp_path_factory):
    """The folder of a small DINOv2 with random weights."""
    folder = tmp_path_factory.mktemp("teacher")
    torch.manual_seed(0)
    with quietly():
        config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=4, image_size=32)
        Dinov2Model(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Two synthetic videos of drifting blocks: one longer than a window, and one shorter."""
    folder = tmp_path_factory.mktemp("videos")
    for length in (60, 20):
        blocks = np.random.default_rng(length).integers(40, 255, (6, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
        write_video(folder / f"patient{length}.mp4", (np.roll(blocks, shift, 1) for shift in range(length)), 10)
    return folder
