"""Part of a recording as an MP4 file of its own, with chapters and nothing but the picture."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import takewhile
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace

from alf_surg.core.recording import Recording
from alf_surg.video.container import VideoFile, open_video
from alf_surg.video.picture import Picture
from alf_surg.video.stills import Stills

Chapter = tuple[float, float, str]

EXACT_ENOUGH = 0.5
"""How many seconds from the time asked for a copied stream may begin."""
COPIED_CODECS = ("h264", "hevc", "av1", "vp9", "mpeg4")
_BT709 = 1


def copy_start(recording: Recording, start: float) -> float | None:
    """The time of the key frame from which the stream can be copied, if one is near enough."""
    if len(recording.parts) > 1 or isinstance(recording.parts[0], Stills):
        return None
    with open_video(recording.parts[0].path) as video:
        if video.stream.codec_context.codec.canonical_name not in COPIED_CODECS or not video.stamps_in_display_order:
            return None
        packets = video.packets() if start <= EXACT_ENOUGH else video.packets_near(start - EXACT_ENOUGH)
        near = takewhile(lambda packet: video.start_of(packet) < start + 2, packets)
        keys = [video.start_of(packet) for packet in near if packet.is_keyframe]
    return min(
        (key for key in keys if abs(key - start) <= EXACT_ENOUGH), key=lambda key: abs(key - start), default=None
    )


def copy_stream(source: Path, target: Path, start: float, end: float, chapters: Sequence[Chapter]) -> None:
    """From the key frame at `start`, without decoding."""
    with open_video(source) as video, _mp4(target, chapters) as file:
        stream, first = (
            file.add_stream_from_template(video.stream, opaque=True),
            video.origin + round(start / video.tick),
        )
        for packet in _packets_between(video, start, end):
            packet.pts, packet.dts = (None if time is None else time - first for time in (packet.pts, packet.dts))
            packet.stream = stream
            file.mux(packet)


def encode(pictures: Iterable[Picture], target: Path, rate: Fraction, chapters: Sequence[Chapter]) -> None:
    """As H.264, at a quality at which the loss is hard to see."""
    with _mp4(target, chapters) as file:
        stream = file.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"})
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        for number, picture in enumerate(pictures):
            if number == 0:
                codec.height, codec.width = (2 * math.ceil(side / 2) for side in picture.shape[:2])
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24").reformat(
                codec.width,
                codec.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def _packets_between(video: VideoFile, start: float, end: float) -> Iterator[av.Packet]:
    """Frames that are stored after the first key frame but shown before it cannot be decoded, and are left out."""
    started = False
    for packet in video.packets() if start <= EXACT_ENOUGH else video.packets_near(start - EXACT_ENOUGH):
        time = video.start_of(packet)
        if started and time >= end:
            return
        if time >= start and (started := started or packet.is_keyframe):
            yield packet


@contextmanager
def _mp4(path: Path, chapters: Sequence[Chapter]) -> Iterator[OutputContainer]:
    with av.open(str(path), "w", format="mp4", options={"movflags": "faststart"}) as file:
        file.set_chapters(
            [
                {
                    "id": number,
                    "start": round(1000 * start),
                    "end": round(1000 * end),
                    "time_base": Fraction(1, 1000),
                    "metadata": {"title": title},
                }
                for number, (start, end, title) in enumerate(chapters)
            ]
        )
        yield file
