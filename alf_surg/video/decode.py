"""The frames of one video file that are on screen at given times, for as little decoding as the codec allows.

Reading packets is cheap and decoding them is dear. So packets are held back until a wanted frame needs them, dropped
when a key frame comes first, and skipped by the decoder if no other frame refers to them. The pixels are those of a
full decode. Should a wanted frame fail to appear, every frame is decoded from there on.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import av
from av.codec.hwaccel import HWAccel
from av.video.frame import PictureType

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Part
from alf_surg.core.timeline import clock
from alf_surg.video.container import VideoFile, open_video
from alf_surg.video.picture import Picture, Screen

REORDERING = 32
"""How many packets may lie between two frames that are shown one after the other."""
SEEK_BEYOND = 30.0
"""A gap of more seconds than this is jumped, not read."""
HELD_BYTES = 64 * 2**20
MISSING_END = 5.0
"""Seconds by which the last picture that decodes may fall short of the length found by the probe."""


class Shown(NamedTuple):
    """A picture and the time that it is on screen, end excluded."""

    start: float
    end: float
    picture: Picture


class _Timed(NamedTuple):
    start: float
    end: float
    frame: av.VideoFrame


def decode_at(part: Part, times: Sequence[float], decoder: int | HWAccel) -> Iterator[Shown]:
    """Each frame that is on screen at one of the rising `times`, once."""
    with ExitStack() as files:
        reader = _Reader(part.path, decoder, files)
        screen = Screen(reader.video.stream.sample_aspect_ratio)
        done = 0
        while done < len(times):
            run = times[done : _end_of_run(times, done) if reader.video.seeks_exactly else None]
            for start, end, frame in reader.frames(run):
                if end == math.inf:
                    _check_is_last(reader.video, start, frame, part)
                yield Shown(start, end, screen.show(frame))
                done = bisect_left(times, end)
        if damaged := [time for time in reader.video.damaged if times[0] <= time <= times[-1]]:
            warn(f"{part.path}: damaged near {clock(damaged[0])}. The picture before stands in for any that is lost.")


def _check_is_last(video: VideoFile, start: float, frame: av.VideoFrame, part: Part) -> None:
    """A drive that drops out looks like the end of the file. Its last picture must not stand for all the rest."""
    duration = next((cut.start for cut in part.missing if cut.end == part.duration), part.duration)
    if start + max((frame.duration or 0) * video.tick, 1 / (part.rate or 1)) < duration - MISSING_END:
        raise AlfSurgError(f"{video.path}: could not be read past {clock(start)}, though it lasts {clock(duration)}.")


def _end_of_run(times: Sequence[float], first: int) -> int:
    gaps = (index for index in range(first + 1, len(times)) if times[index] - times[index - 1] > SEEK_BEYOND)
    return next(gaps, len(times))


class _Reader:
    """One file, read a run of times after another."""

    def __init__(self, path: Path, decoder: int | HWAccel, files: ExitStack) -> None:
        self._open = lambda: files.enter_context(open_video(path, decoder))
        self._close = files.close
        self.video = self._open()
        self._untouched = True

    def frames(self, times: Sequence[float]) -> Iterator[_Timed]:
        done = 0
        if self.video.stamps_in_display_order:
            packets = self._packets_before(times[0])
            for timed in _decode_wanted(self.video, packets, times):
                if timed.start > times[done]:
                    break
                if timed.end <= times[done]:  # the file has this timestamp twice
                    continue
                yield timed
                if (done := bisect_left(times, timed.end)) == len(times):
                    return
        yield from _on_screen(self._all_frames_from(times[done]), times[done:])

    def _all_frames_from(self, seconds: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Starts early enough for a picture to build up, and earlier still if that lands in damage."""
        lead = SEEK_BEYOND
        while True:
            packets = self._packets_before(seconds - lead)
            first = next(frames := _decode_all(self.video, packets), None)
            if first and (first[0] <= seconds or lead > seconds):
                return chain([first], frames)
            if lead > seconds:
                raise AlfSurgError(f"{self.video.path}: damaged; none of its pictures can be decoded.")
            lead *= 4

    def _packets_before(self, seconds: float) -> Iterator[av.Packet]:
        """Packets from a key frame that is shown no later than a time, or else from the start of the file."""
        for target in (seconds, seconds - SEEK_BEYOND):
            if target > 0 and self.video.seeks_exactly:
                self._untouched = False
                self.video.decode(None)
                packets = self.video.packets_near(target)
                if (first := next(packets, None)) and self.video.start_of(first) <= seconds:
                    return chain([first], packets)
        if not self._untouched:
            self._close()
            self.video = self._open()
        self._untouched = False
        return self.video.packets()


def _with_spans(video: VideoFile, packets: Iterator[av.Packet]) -> Iterator[tuple[av.Packet, float, float]]:
    """Each packet with the time that its frame is on screen. The last one stays for ever."""
    stamps: list[int] = []
    waiting: deque[av.Packet] = deque()
    while True:
        for packet in islice(packets, REORDERING - len(waiting)):
            waiting.append(packet)
            insort(stamps, packet.pts or 0)
        if not waiting:
            return
        packet = waiting.popleft()
        del stamps[: -4 * REORDERING]
        following = bisect_right(stamps, packet.pts or 0)
        end = video.seconds(stamps[following]) if following < len(stamps) else math.inf
        yield packet, video.start_of(packet), end


def _decode_wanted(video: VideoFile, packets: Iterator[av.Packet], times: Sequence[float]) -> Iterator[_Timed]:
    """Stops early if a jump lands on a key frame that is no whole picture, as low-latency encoders write them."""
    spans: dict[int | None, tuple[float, float]] = {}
    jumped = True
    for packet, wanted in _needed(video, packets, times, spans):
        video.stream.codec_context.skip_frame = "DEFAULT" if wanted else "NONREF"
        for frame in video.decode(packet):
            if jumped and frame.pict_type != PictureType.I:
                return
            jumped = False
            if frame.pts in spans:
                yield _Timed(*spans.pop(frame.pts), frame)
        jumped = jumped or packet is None


def _needed(
    video: VideoFile, packets: Iterator[av.Packet], times: Sequence[float], spans: dict[int | None, tuple[float, float]]
) -> Iterator[tuple[av.Packet | None, bool]]:
    """The packets to decode, each with whether its own frame is wanted, which is noted in `spans`. `None` is a jump."""
    held: list[av.Packet] = []
    held_bytes, served, jumped = 0, 0, False
    key: av.Packet | None = None
    for packet, start, end in _with_spans(video, packets):
        # Frames shown before their key frame may refer to the group before it, which is kept until they have passed.
        if key is not None and (packet.pts or 0) > (key.pts or 0):
            jumped, held, held_bytes, key = jumped or key is not held[0], [key], 0, None
        wanted = bisect_left(times, end) - bisect_left(times, start)
        if packet.is_keyframe and not wanted:
            key = packet
        elif packet.is_keyframe and held and bisect_left(times, start) <= served:  # nothing before it is still wanted
            jumped, held = True, []
        if not wanted and held_bytes < HELD_BYTES:
            held.append(packet)
            held_bytes += packet.size
            continue
        if jumped:
            yield None, False
        yield from ((earlier, False) for earlier in held)
        if wanted:
            spans[packet.pts] = start, end
        yield packet, bool(wanted)
        held, held_bytes, jumped, key = [], 0, False, None
        served += wanted
        if served >= len(times) or start > times[-1] + SEEK_BEYOND:
            break
    yield None, False


def _decode_all(video: VideoFile, packets: Iterator[av.Packet]) -> Iterator[tuple[float, av.VideoFrame]]:
    """Every frame that decodes, with its time."""
    video.stream.codec_context.skip_frame = "DEFAULT"
    lag = None if video.stamps_in_display_order else _lag(video.path)
    time = -1 / (video.rate or 1)
    for packet in chain(packets, [None]):
        for frame in video.decode(packet):
            stamp = frame.pts if lag is None else frame.dts
            time = time + 1 / (video.rate or 1) if stamp is None else video.seconds(stamp) - (lag or 0)
            yield time, frame


def _lag(path: Path) -> float:
    """Where packets have only decoding times, a frame is timed by the packet that brings it out, which is this late."""
    with open_video(path) as video:
        return next((video.start_of(packet) for packet in video.packets() if video.decode(packet)), 0.0)


def _on_screen(frames: Iterator[tuple[float, av.VideoFrame]], times: Sequence[float]) -> Iterator[_Timed]:
    """Of all frames, those on screen at the times. A frame stays until the next one that decodes."""
    start, frame = next(frames)
    start, done = min(start, times[0]), 0
    for end, following in chain(frames, [(math.inf, frame)]):
        if end > times[done]:
            yield _Timed(start, end, frame)
            if (done := bisect_left(times, end)) == len(times):
                return
        start, frame = max(start, end), following
