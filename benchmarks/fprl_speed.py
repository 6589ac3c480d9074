"""How fast `pretrain --size small` reads 480p video and, on a GPU, how much of a step is its model's time.

    python benchmarks/fprl_speed.py [VIDEOS...]

Without videos it renders one, and the teacher has random weights, so nothing is downloaded.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from mamba import step_milliseconds
from transformers import Dinov2Config, Dinov2Model

from alf_surg import pretrain
from alf_surg.data.views import Sampling
from alf_surg.embedding.threads import on_one_core
from alf_surg.fprl.footage import Footage
from alf_surg.video.find import find_recordings
from alf_surg.video.write import write_video

SETTLING, TIMED = 20, 30
"""Steps. The workers' head start, two batches each, lasts for less than both together."""


def render(path: Path) -> Path:
    texture = np.random.default_rng(0).integers(40, 255, (60, 107, 3), np.uint8).repeat(8, 0).repeat(8, 1)[:, :854]
    write_video(path, (np.roll(texture, 3 * shift, 1) for shift in range(500)), 25)
    return path


def windows_a_second(footage: Footage, count: int) -> float:
    """In processor time, so that the decoder's threads count too."""
    began = time.process_time()
    for number in range(count // 8):
        footage.draw(8, np.random.default_rng(number))
    return count / (time.process_time() - began)


@on_one_core()
def compare_reading(videos: list[Path]) -> None:
    """On one core, as a worker is."""
    footage = Footage(find_recordings(videos), Sampling())
    from_video = windows_a_second(footage, 32)
    footage.cache_frames(windows=10**9, cap=20e9)
    began = time.process_time()
    for video, length in enumerate(footage.lengths):
        footage.read(video, range(length))
    caching = sum(footage.lengths) / (time.process_time() - began)
    print(f"A core reads {from_video:.0f} windows a second from video, {windows_a_second(footage, 400):.0f} cached.")
    print(f"It caches {caching:.0f} frames a second.")


def compare_step(videos: list[Path], scratch: Path) -> None:
    Dinov2Model(Dinov2Config(hidden_size=384, num_attention_heads=6)).save_pretrained(scratch / "teacher")
    ends: list[float] = []
    options = {"teacher": scratch / "teacher", "steps": SETTLING + TIMED + 1, "save_every": 10**6}
    pretrain(videos, scratch / "out", size="small", progress=lambda *_: ends.append(time.perf_counter()), **options)
    whole, model = 1000 * np.diff(ends[SETTLING - 1 : -1]).mean(), step_milliseconds(64)
    print(f"A whole step takes {whole:.0f} ms, {whole / model:.2f} times the student's {model:.0f} ms.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ALF_SURG_CACHE"] = os.environ["ALF_SURG_HOME"] = folder
        sources = [Path(name) for name in sys.argv[1:]] or [render(Path(folder, "video.mp4"))]
        compare_reading(sources)
        if torch.cuda.is_available():
            compare_step(sources, Path(folder))
