"""Opening a video file safely, within the stated limits."""

import ctypes
import errno
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition

from alf_surg.core.errors import AlfSurgError
from alf_surg.video.dicom import PixelData, is_dicom

MAX_HOURS = 48
MAX_PIXELS = 8192 * 4320
SUFFIXES = frozenset({
    ".3gp", ".asf", ".avi", ".dv", ".flv", ".m2t", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv",
})  # fmt: skip

FORMATS = "asf,avi,dv,flv,matroska,mov,mpeg,mpegts,mxf,nut,ogg,yuv4mpegpipe"
"""FFmpeg goes by a file's content, not its name. Only containers that hold their own pictures are let through:
a playlist, whatever it is called, could point the decoder at other files or at the network."""
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""PyAV 18 refuses a file whose tags are not UTF-8 without this. Later ones take any tags, and refuse the option."""
# `sortdts` has an AVI read by its index. Otherwise its frames are counted, and any that are lost shift all later times.
_OPTIONS = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS), "fflags": "+sortdts"}
_BARE = ("mpegvideo", "h264", "hevc")
"""Streams without a container, and so without timestamps, which DICOM may hold."""
_DECODING_TIMES_ONLY = ("avi", "asf", *_BARE)
_LONG_INDEX = 100_000
"""Frames. FFmpeg builds an MP4's index through copies twice its size, which glibc would keep to the end."""


@dataclass(frozen=True)
class VideoFile:
    """An open file and its video stream."""

    path: Path
    container: InputContainer
    stream: av.VideoStream
    tick: float
    """Seconds in one unit of the stream's timestamps."""
    origin: int
    """The timestamp that a player calls 0:00."""
    damaged: list[float] = field(default_factory=list)
    """The times of the packets that the decoder has refused."""

    @property
    def rate(self) -> float | None:
        """Frames a second. Some containers report their clock's rate in its place, which is never this low."""
        rates = self.stream.average_rate, self.stream.guessed_rate
        plausible = [float(rate) for rate in rates if rate and rate < 1000]
        return plausible[-1 if self.is_bare else 0] if plausible else None  # a bare stream's average is a default

    @property
    def is_bare(self) -> bool:
        return self.container.format.name in _BARE

    def start_of(self, packet: av.Packet) -> float:
        return self.seconds(packet.pts or 0)

    def seconds(self, timestamp: int) -> float:
        return (timestamp - self.origin) * self.tick

    @cached_property
    def stamps_in_display_order(self) -> bool:
        """Whether a packet says when it is shown, and not only when it is decoded."""
        return not (self.container.format.name in _DECODING_TIMES_ONLY and self.stream.codec_context.has_b_frames)

    @property
    def seeks_exactly(self) -> bool:
        """An MPEG program stream stamps only some frames, and after a seek FFmpeg miscounts the others."""
        return self.container.format.name != "mpeg" and not self.is_bare

    def packets(self) -> Iterator[av.Packet]:
        """The packets from here on, up to the end of the file or to where it stops making sense."""
        guessed = self.container.format.name in _DECODING_TIMES_ONLY
        ticks = 1 / ((self.rate or 25) * self.tick) if self.is_bare else 0
        for number, packet in enumerate(self._demuxed()):
            if ticks:
                packet.dts = self.origin + round(number * ticks)
            if guessed or packet.pts is None:
                packet.pts = packet.dts
            if packet.size and packet.pts is not None:
                yield packet

    def _demuxed(self) -> Iterator[av.Packet]:
        # After the last packet, PyAV may raise IndexError for a stream that began part-way through the file.
        with suppress(av.FFmpegError, IndexError):
            while True:
                with suppress(BlockingIOError):  # in a transport stream, for each 64 kB of a hole
                    yield from self.container.demux(self.stream)
                    return

    def packets_near(self, seconds: float) -> Iterator[av.Packet]:
        """The packets from a key frame near a time: the last one before it, if the file has an index."""
        try:
            self.container.seek(self.origin + round(seconds / self.tick), stream=self.stream)
        except av.FFmpegError:
            return
        started = False
        for packet in self.packets():
            if started := started or packet.is_keyframe:
                yield packet

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """The frames that a packet completes; none if it is damaged. `None` drains the decoder for a fresh start."""
        try:
            return self.stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.damaged.extend([] if packet is None else [self.start_of(packet)])
            return []
        finally:
            if packet is None:
                self.stream.codec_context.flush_buffers()


@contextmanager
def open_video(path: Path, decoder: int | HWAccel = 1) -> Iterator[VideoFile]:
    """Open a video for decoding on a GPU, or on that many threads; 0 means one a core."""
    threads, gpu = (decoder, None) if isinstance(decoder, int) else (1, decoder)
    if not path.is_file():  # a pipe or a device would be waited on for ever
        raise AlfSurgError(f"{path}: no such file, or not an ordinary one.")
    with ExitStack() as opened:
        try:
            source: str | PixelData = f"file:{path.absolute()}"
            formats = FORMATS
            if is_dicom(path):
                source, formats = opened.enter_context(PixelData(path)), ",".join((FORMATS, *_BARE))
            options = _OPTIONS | {"format_whitelist": formats}
            container = opened.enter_context(av.open(source, "r", options=options, hwaccel=gpu, **ANY_TAGS))
        except (av.FFmpegError, OSError) as error:
            raise AlfSurgError(f"{path}: {_why_unreadable(path, error)}") from None
        stream = _video_stream(container, path)
        if stream.frames > _LONG_INDEX and platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = threads
        tick = float(stream.time_base or 1)
        yield VideoFile(path, container, stream, tick, _origin(container, stream, tick))


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise AlfSurgError(f"{path}: its {width}x{height} pictures are larger than the limit of 8192x4320.")


def check_duration(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise AlfSurgError(f"{path}: lasts {seconds / 3600:.0f} hours, and the limit is {MAX_HOURS}.")


def _video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """The largest video stream that is not cover art."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise AlfSurgError(f"{path}: holds no video.")
    if not (streams := [stream for stream in streams if stream.codec_context is not None]):
        raise AlfSurgError(f"{path}: its video codec is not one that FFmpeg decodes. Export it as H.264.")
    stream = max(streams, key=lambda stream: stream.codec_context.width * stream.codec_context.height)
    if not (codec := stream.codec_context).width:  # both for pictures above `max_pixels` and for unreadable ones
        raise AlfSurgError(f"{path}: its pictures are damaged, or larger than the limit of 8192x4320.")
    check_size(path, codec.width, codec.height)
    return stream


def _origin(container: InputContainer, stream: av.VideoStream, tick: float) -> int:
    """The first picture's timestamp, unless the sound starts so much earlier that a player's clock shows it."""
    first_picture = stream.start_time or 0
    timed = (sound for sound in container.streams.audio if sound.start_time is not None)
    sounds = [(sound.start_time or 0) * (sound.time_base or 0) for sound in timed]
    first_sound = min((round(start / tick) for start in sounds), default=first_picture)
    return first_sound if (first_picture - first_sound) * tick > 1 else first_picture


def _why_unreadable(path: Path, error: av.FFmpegError | OSError) -> str:
    if isinstance(error, OSError) and not isinstance(error, EOFError) and error.errno != errno.EIO:
        return f"could not be read: {error.strerror}."
    if not path.stat().st_size:
        return "the file is empty."
    if path.suffix.lower() in (".mp4", ".mov", ".m4v"):
        return "not a video, or one whose recorder or copy stopped before its index was written."
    return "not a video file that can be read. Playlists, bare streams and single pictures are not opened."
