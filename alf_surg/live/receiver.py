"""A live source's pictures at a steady rate. A thread reads on while the model works, and what is late is dropped."""

import math
import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress

import av
from av.container import InputContainer

from alf_surg.core.errors import AlfSurgError
from alf_surg.live.sources import Source, live_source
from alf_surg.video.container import MAX_PIXELS
from alf_surg.video.frames import EARLY, read_frames
from alf_surg.video.picture import Picture, Screen

MAX_LAG = 1.0
"""Seconds by which decoding may fall behind before only key frames are decoded."""
SILENCE = 3.0
"""Seconds beyond the rate's own after which the signal counts as lost."""
MAX_JUMP, MAX_LEAD = 3600.0, 60.0
"""A clock has been reset if it leaps back or this far: in a file or a pipe, and ahead of the wall's at an address."""
FEIGNED_BYTES = 10**9
_NOT_SENDING = ConnectionRefusedError, TimeoutError, av.ExitError
RETRY_SECONDS = 0.5

Frame = tuple[float, Picture]


def receive(typed: str, fps: float, wait: float | None = None) -> Generator[Frame | None, None, None]:
    """Yield `(seconds, picture)`, at most `fps` a second, and None now and then while there is no signal.

    A recording that is complete gives all that `read_frames` does, as fast as they are taken.
    """
    stopped = threading.Event()
    if (source := live_source(typed, wait, stopped)) is None:
        yield from read_frames(typed, fps)
        return
    receiver = _Receiver(source, fps, stopped)
    threading.Thread(target=receiver.run, daemon=True).start()  # nothing can interrupt a read from a silent pipe
    try:
        yield from receiver.frames()
    finally:
        stopped.set()


class _Receiver:
    def __init__(self, source: Source, fps: float, stopped: threading.Event) -> None:
        self._source, self._fps, self._stopped = source, fps, stopped
        self._slot: queue.Queue[Frame | Exception] = queue.Queue(maxsize=1)
        self._seconds, self._arrived = 0.0, time.monotonic()
        """The last frame's time in the operation, and when it came."""
        self._sample = -1

    def frames(self) -> Iterator[Frame | None]:
        while True:
            try:
                frame = self._slot.get(timeout=SILENCE + 1 / self._fps)
            except queue.Empty:
                yield None
                continue
            if isinstance(frame, StopIteration):
                return
            if isinstance(frame, Exception):
                raise frame
            yield frame

    def run(self) -> None:
        try:
            self._read_connections()
            self._hand_over(StopIteration(), droppable=False)
        except Exception as error:
            self._hand_over(error, droppable=False)

    def _read_connections(self) -> None:
        while True:
            problem, is_whole, is_early = "no picture came from it", False, False
            try:
                with self._source.open() as container:
                    is_whole = self._is_a_download(container)
                    self._read(container, is_whole)
            except av.FFmpegError as error:
                problem, is_whole = f"could not be read as a video stream: {error.strerror}", False
                is_early = self._source.awaited and isinstance(error, _NOT_SENDING)
            is_over = is_whole or time.monotonic() - self._arrived >= self._source.patience
            if self._sample < 0 and (is_over or not is_early):
                raise AlfSurgError(f"{self._source.name}: {problem}.")
            if is_over or self._stopped.wait(RETRY_SECONDS):
                return

    def _is_a_download(self, container: InputContainer) -> bool:
        """A server that states a length holds a recording, which would only start again. A camera may feign one."""
        size = container.size or 0
        return bool(self._source.is_address and size > 0 and (container.duration or size < FEIGNED_BYTES))

    def _read(self, container: InputContainer, is_whole: bool) -> None:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            return
        stream = container.streams.video[0]
        screen, last = Screen(stream.sample_aspect_ratio), None
        is_sent_live = self._source.is_address and not is_whole
        for stamp, frame in self._decode(container, stream):
            now = time.monotonic()
            if last is not None and -1 < stamp - last < (now - self._arrived + MAX_LEAD if is_sent_live else MAX_JUMP):
                self._seconds += stamp - last
            elif self._sample >= 0:
                self._seconds += now - self._arrived
            last, self._arrived = stamp, now
            if (sample := math.floor((self._seconds + EARLY) * self._fps)) > self._sample:
                self._sample = sample
                droppable = self._source.is_live() and not is_whole
                self._hand_over((round(sample / self._fps, 6), screen.show(frame)), droppable)

    def _decode(self, container: InputContainer, stream: av.VideoStream) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames with their times on the source's clock. A decoder that cannot keep up skips to the next key frame."""
        codec, clock = stream.codec_context, _Clock(container, stream)
        codec.options, codec.thread_type, codec.thread_count = {"max_pixels": str(MAX_PIXELS)}, "AUTO", 2
        skipping = False
        with suppress(IndexError):  # PyAV's word for a stream that began part-way
            for packet in container.demux(stream):
                if self._stopped.is_set():
                    return
                late = clock.lag(packet) > MAX_LAG and self._source.is_live()
                skipping = late or (skipping and not packet.is_keyframe)
                if packet.is_keyframe or not packet.size or not skipping:
                    with suppress(av.InvalidDataError):
                        yield from ((clock.stamp(frame), frame) for frame in codec.decode(packet))
                clock.listen()

    def _hand_over(self, item: Frame | Exception, droppable: bool) -> None:
        """Waiting half a sample's time loses nothing from a source that sends in bursts, yet drains any backlog."""
        while not self._stopped.is_set():
            with suppress(queue.Full):
                return self._slot.put(item, timeout=0.5 / self._fps)
            if droppable:
                with suppress(queue.Empty):
                    self._slot.get_nowait()


class _Clock:
    """One connection's time, and how far behind its sender the reading is."""

    _WAITED = 0.005
    """A packet that took this long to come was not waiting to be read, so nothing else is."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._unstamped = container.format.name == "mpjpeg"  # FFmpeg numbers its pictures as if at 25 fps
        self._step, self._tick = 1 / float(stream.guessed_rate or 25), float(stream.time_base or 1)
        self._last, self._least_delay = -self._step, math.inf
        self.listen()

    def listen(self) -> None:
        self._listening = time.monotonic()

    def lag(self, packet: av.Packet) -> float:
        if packet.dts is None or self._unstamped:
            return 0.0
        now = time.monotonic()
        delay = now - packet.dts * self._tick
        self._least_delay = delay if now - self._listening > self._WAITED else min(delay, self._least_delay)
        return delay - self._least_delay

    def stamp(self, frame: av.VideoFrame) -> float:
        stamp = frame.dts if frame.pts is None else frame.pts
        own = self._last + self._step if stamp is None else stamp * self._tick
        self._last = time.monotonic() if self._unstamped else own
        return self._last
