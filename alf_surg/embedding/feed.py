"""Decoders that work ahead of the model, each on its own stretch of a recording."""

import queue
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from av.codec.hwaccel import HWAccel
from jaxtyping import UInt8
from torch import Tensor, device

from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.recording import Recording
from alf_surg.embedding.threads import single_threaded_pool
from alf_surg.video.frames import VideoError, frames_on_screen
from alf_surg.video.sketch import Sketch, sketch

MAX_DECODERS = 12
GPU_DECODERS = 4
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

    The decoders of a `gpu` work beside those of the cores. Give one only for a recording without faults, since each
    decoder hides damage in its own way.
    """
    count, threads = _decoders(recording, len(times), cores)
    on_gpu = GPU_DECODERS * (gpu is not None and len(times) >= 3 * MIN_TIMES * (count + GPU_DECODERS))
    # A GPU's pace is not known beforehand. With several stretches each, the faster decoders take more of them.
    stretches = np.array_split(times, 3 * (count + on_gpu) if on_gpu else count)
    free: queue.SimpleQueue[device | None] = queue.SimpleQueue()
    for place in [None] * count + [gpu] * on_gpu:
        free.put(place)
    ready: queue.SimpleQueue[Frame | BaseException | None] = queue.SimpleQueue()
    room, stopped = threading.Semaphore(AHEAD), threading.Event()

    def decode(stretch: np.ndarray) -> None:
        place = free.get()
        try:
            decoder = (place and gpu_decoder(recording, place)) or threads
            with closing(frames_on_screen(recording, stretch, decoder)) as frames:
                while not stopped.is_set() and (shown := next(frames, None)) and room.acquire():
                    ready.put(Frame(shown.start, shown.end, sketch(shown.picture), preprocessing.view(shown.picture)))
        finally:
            free.put(place)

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

    with single_threaded_pool(count + on_gpu) as pool:
        try:
            for stretch in stretches:
                job = pool.submit(copy_context().run, decode, stretch)  # so that its warnings go where the caller's do
                job.add_done_callback(lambda job: ready.put(job.exception()))
            yield frames()
        finally:
            stopped.set()
            room.release(len(stretches))


def gpu_decoder(recording: Recording, gpu: device) -> HWAccel | None:
    """NVIDIA's decoder for this thread, if it gives this recording's pictures exactly as the processor does."""
    torch.zeros(1, device=gpu)  # makes torch's context the current one, which is quicker to share than to make another
    return _trusted_decoder(recording, gpu.index or 0)


@lru_cache(maxsize=1)
def _trusted_decoder(recording: Recording, index: int) -> HWAccel | None:
    decoder = HWAccel("cuda", str(index), options={"primary_ctx": "0", "current_ctx": "1"}, is_hw_owned=True)
    times = np.cumsum([0.0, *(part.duration for part in recording.parts[:-1])]) + 0.2
    with suppress(VideoError):
        both = zip(frames_on_screen(recording, times, decoder), frames_on_screen(recording, times, 1), strict=True)
        if all(np.array_equal(theirs.picture, ours.picture) for theirs, ours in both):
            return decoder
    return None


def _decoders(recording: Recording, times: int, cores: int) -> tuple[int, int]:
    """How many, and the threads of each."""
    wanted = max(1, min(cores, MAX_DECODERS, times // MIN_TIMES))
    frames = max(part.duration * (part.rate or 1) for part in recording.parts)
    count = min(wanted, max(1, int(INDEXED_FRAMES / frames), cores // 4))
    return count, wanted // count
