"""Decoders in processes of their own, and NVIDIA's beside the processor's."""

import numpy as np
import pytest
import torch

from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.embedding import feed
from alf_surg.video.find import find_recording
from alf_surg.video.frames import VideoError
from alf_surg.video.views import Job, views_from_a_process
from tests.video.clips import numbered, offset_of, write_clip

TIMES = np.arange(0, 12, 0.4)


def fed(recording, gpu):
    with feed.feed(recording, TIMES, Preprocessing(), 1, gpu) as frames:
        return {frame.start: (frame.sketch.tobytes(), frame.view.numpy().tobytes()) for frame in frames}


@pytest.fixture
def recording(tmp_path):
    def draw(number):
        return np.pad(numbered(number, 160, 160), ((0, 0), (16, 16), (0, 0)))

    return find_recording(write_clip(tmp_path / "op.mp4", 300, draw=draw, options={"g": "40", "preset": "ultrafast"}))


def test_processes_change_no_pixel_whether_or_not_a_gpu_is_there(recording, monkeypatch):
    monkeypatch.setattr(feed, "PROCESS_TIMES", 1)
    monkeypatch.setattr(feed, "GPU_DECODERS", 1)
    in_threads = fed(recording, None)
    assert len(in_threads) == len(TIMES)
    assert fed(recording, torch.device("cuda")) == in_threads


def test_a_process_passes_on_notes_and_errors(recording):
    path, job = recording.parts[0].path, Job(recording, TIMES, cut_margins=True)
    content, start, end = bytearray(path.read_bytes()), offset_of(path, 100), offset_of(path, 120)
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    with pytest.warns(AlfSurgWarning, match="damaged near 0:04"):
        list(views_from_a_process(job))
    path.unlink()
    with pytest.raises(VideoError, match="no such file"):
        list(views_from_a_process(job))
