"""NVIDIA's decoder beside the processor's."""

import numpy as np
import pytest
import torch

from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.embedding.feed import feed, gpu_decoder
from alf_surg.video.find import find_recording
from tests.video.clips import numbered, write_clip


def views(recording, gpu):
    with feed(recording, np.arange(0, 12, 0.2), Preprocessing(), 1, gpu) as frames:
        return [frame.view.numpy() for frame in sorted(frames, key=lambda frame: frame.start)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("gpu") / "op.mp4"
    return find_recording(write_clip(path, 300, draw=lambda number: numbered(number, 192, 160), options={"g": "40"}))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_it_is_used_and_changes_no_pixel(recording):
    gpu = torch.device("cuda")
    assert gpu_decoder(recording, gpu) is not None
    assert np.array_equal(views(recording, gpu), views(recording, None))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without one")
def test_the_processor_takes_over_where_it_cannot_start(recording):
    assert np.array_equal(views(recording, torch.device("cpu")), views(recording, None))
