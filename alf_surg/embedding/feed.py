"""Decoders that work ahead of the model, each on its own stretch of a recording."""

import os
import queue
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import copy_context
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8
from torch import Tensor, device

from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.recording import Recording
from alf_surg.embedding.threads import single_threaded_pool
from alf_surg.video.sketch import Sketch
from alf_surg.video.views import Job, views, views_from_a_process

MAX_DECODERS = 12
GPU_DECODERS = 4
MAX_THREADS, PROCESS_TIMES = 4, 400
"""More decoders than this get a process each, if there are enough frames to pay for starting them."""
MIN_TIMES = 3
"""Fewer than this are not worth a decoder of their own."""
INDEXED_FRAMES = 2_000_000
"""Each decoder holds its file's index, 40 bytes a frame. Past this many in all, cores share decoders."""
AHEAD = 256
"""Frames that may wait for the model; 150 kB each at 224 pixels."""


class Frame(NamedTuple):
    """A frame that is ready for the model, and the time that it is on screen."""

    start: float
    end: float
    sketch: Sketch
    view: UInt8[Tensor, "height width 3"]


@contextmanager
def feed(
    recording: Recording, times: np.ndarray, preprocessing: Preprocessing, cores: int, gpu: device | None = None
) -> Iterator[Iterator[Frame]]:
    """The frames on screen at rising times, in the order in which they become ready. Decoding starts at once.

    For many frames, the decoders of a `gpu` work beside the cores. Give none for a recording with faults.
    """
    count, threads = _decoders(recording, len(times), cores)
    apart = os.name == "posix" and len(times) >= PROCESS_TIMES and (count > MAX_THREADS or gpu is not None)
    gpus = [None] * count + ([gpu.index or 0] * GPU_DECODERS if gpu and apart else [])
    stretches, resized = np.array_split(times, len(gpus)), replace(preprocessing, cut_margins=False)
    ready: queue.SimpleQueue[Frame | BaseException | None] = queue.SimpleQueue()
    room, stopped = threading.Semaphore(AHEAD), threading.Event()

    def decode(job: Job) -> None:
        with closing((views_from_a_process if apart else views)(job)) as decoded:
            for start, end, sketch, picture in decoded:
                if room.acquire() and stopped.is_set():
                    return
                ready.put(Frame(start, end, sketch, resized.view(picture)))

    def frames() -> Iterator[Frame]:
        seen: set[tuple[float, float]] = set()  # a frame that spans two stretches comes from both decoders
        for _ in stretches:
            while (frame := ready.get()) is not None:
                if isinstance(frame, BaseException):
                    raise frame
                room.release()
                if (frame.start, frame.end) not in seen:
                    seen.add((frame.start, frame.end))
                    yield frame

    with single_threaded_pool(len(stretches)) as pool:
        try:
            for stretch, index in zip(stretches, gpus, strict=True):
                job = Job(recording, stretch, preprocessing.cut_margins, threads, index)
                done = pool.submit(copy_context().run, decode, job)  # so that its warnings go where the caller's do
                done.add_done_callback(lambda done: ready.put(done.exception()))
            yield frames()
        finally:
            stopped.set()
            room.release(len(stretches))


def _decoders(recording: Recording, times: int, cores: int) -> tuple[int, int]:
    """How many, and the threads of each."""
    wanted = max(1, min(cores, MAX_DECODERS, times // MIN_TIMES))
    frames = max(part.duration * (part.rate or 1) for part in recording.parts)
    count = min(wanted, max(1, int(INDEXED_FRAMES / frames), cores // 4))
    return count, wanted // count
