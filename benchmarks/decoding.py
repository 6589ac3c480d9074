"""How fast frames reach a model that costs nothing, against the decoders alone in processes of their own.

python benchmarks/decoding.py VIDEO... [--cores N] [--gpu]
"""

import argparse
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch

from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import sample_times
from alf_surg.embedding.feed import MAX_DECODERS, feed
from alf_surg.model.sampling import cheap_times
from alf_surg.video.find import find_recordings
from alf_surg.video.frames import frames_on_screen
from alf_surg.video.survey import survey


def decoded(recording: Recording, times: np.ndarray) -> int:
    return sum(1 for _ in frames_on_screen(recording, times, 1))


def alone(recording: Recording, times: np.ndarray, pool: ProcessPoolExecutor, decoders: int) -> int:
    return sum(pool.map(partial(decoded, recording), np.array_split(times, decoders)))


def fed(recording: Recording, times: np.ndarray, cores: int, gpu: torch.device | None = None) -> int:
    with feed(recording, times, Preprocessing(), cores, gpu) as frames:
        return sum(1 for _ in frames)


def rate(work: Callable[[], int]) -> float:
    """The median of five runs, since a first pass takes under a second."""

    def once() -> float:
        start = time.perf_counter()
        return work() / (time.perf_counter() - start)

    return float(np.median([once() for _ in range(5)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--gpu", action="store_true", help="also with the GPU's decoders beside the cores'")
    arguments = parser.parse_args()
    decoders = min(arguments.cores, MAX_DECODERS)
    with ProcessPoolExecutor(decoders) as pool:
        list(pool.map(time.sleep, [0.1] * decoders))
        for recording in find_recordings(arguments.videos):
            every = sample_times(recording.duration, 1)
            coarse = cheap_times(every, survey(recording).key_frames, 8)
            for name, times in {"1 fps": every, "first pass": coarse}.items():
                own = rate(partial(alone, recording, times, pool, decoders))
                line = f"{recording.name}, {name}, {len(times)} frames: decoders alone {own:.0f}/s"
                for gpu in [None, torch.zeros(1, device="cuda").device] if arguments.gpu else [None]:
                    reached = rate(partial(fed, recording, times, arguments.cores, gpu))
                    line += f"; fed{' with the GPU' * bool(gpu)} {reached:.0f}/s, {reached / own:.0%}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
