"""What one pass over a recording's bytes tells, without decoding: its exact content, its faults, its key frames."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import xxhash

from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Part, Recording
from alf_surg.core.timeline import Exclusion
from alf_surg.video.container import VideoFile, open_video
from alf_surg.video.exclusions import overlaid
from alf_surg.video.fingerprint import joint_fingerprint
from alf_surg.video.frames import VideoError
from alf_surg.video.parts import parts_fingerprint
from alf_surg.video.probe import MISSING
from alf_surg.video.stills import Stills

GAP, DAMAGED = "gap", "damaged"
GAP_SECONDS = 5.0
"""A longer wait for the next frame is a gap, unless the recording's frames usually last a third as long."""
FAULTS = (GAP, DAMAGED, MISSING)
_START_CODE, _NOT_ZEROS, _ANYTHING = re.compile(rb"\0\0+\x01"), re.compile(rb"(?!\0{32})"), re.compile(b"")
_OPENINGS = {"mjpeg": re.compile(rb"\xff\xd8")} | dict.fromkeys(("h264", "hevc", "mpeg2video", "mpeg4"), _START_CODE)
"""How a codec's packets begin."""
_PACKET = np.dtype([("start", float), ("key", bool), ("broken", bool), ("position", float), ("size", float)])


@dataclass(frozen=True)
class Survey:
    stamp: str
    """How the files stood on the disk when they were read."""
    digest: str
    """A hash of every byte."""
    faults: tuple[Exclusion, ...]
    """Gaps, damage and what is missing. A missing end may lie past the recording's duration."""
    key_frames: Floats
    """None are listed where frames are so few that all are cheap."""

    def check(self, recording: Recording) -> None:
        """Raise if the files were replaced, added to or written over since."""
        if stamp(recording) != self.stamp:
            raise _changed(recording)

    def to_arrays(self) -> dict[str, np.ndarray]:
        faults = [(fault.start, fault.end, FAULTS.index(fault.reason)) for fault in self.faults]
        hashes = np.frombuffer(f"{self.stamp} {self.digest}".encode(), np.uint8)
        return {"hashes": hashes, "faults": np.array(faults, float), "key_frames": self.key_frames}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        faults = (Exclusion(start, end, FAULTS[int(reason)]) for start, end, reason in arrays["faults"].tolist())
        stood, digest = arrays["hashes"].tobytes().decode().split()
        return cls(stood, digest, tuple(faults), arrays["key_frames"])


def stamp(recording: Recording) -> str:
    """A hash that any write to the files changes, even one that puts their dates back. It reads none of them."""
    try:
        stats = [file.stat() for part in recording.parts for file in _files(part)]
    except OSError as error:
        raise VideoError(f"{error.filename}: could not be read: {error.strerror}.") from None
    return joint_fingerprint((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats)


def survey(recording: Recording) -> Survey:
    stood, offset = stamp(recording), 0.0
    faults: list[Exclusion] = []
    key_frames: list[float] = []
    try:
        if not isinstance(recording.parts[0], Stills) and parts_fingerprint(recording.parts) != recording.fingerprint:
            raise _changed(recording)
        digest = joint_fingerprint(_digest(file) for part in recording.parts for file in _files(part))
        for part in recording.parts:
            packets = _packets(part)
            found = *_faults(packets, part.duration), *part.missing
            faults += (Exclusion(offset + fault.start, offset + fault.end, fault.reason) for fault in found)
            if len(packets) > 2 * part.duration:
                key_frames += (offset + packets["start"][packets["key"]]).tolist()
            offset += part.duration
    except OSError as error:
        raise VideoError(f"{recording.parts[0].path}: could not be read: {error.strerror}.") from None
    except AlfSurgError as error:
        raise VideoError(*error.args) from None
    result = Survey(stood, digest, overlaid(faults), np.unique(np.round(key_frames, 6)))
    result.check(recording)
    return result


def _changed(recording: Recording) -> VideoError:
    return VideoError(
        f"{recording.parts[0].path}: changed while it was being read. Run this again once it is complete, "
        "or follow a growing file with `alf-surg live`."
    )


def _files(part: Part) -> list[Path]:
    return [part.path / file for file in part.files] if isinstance(part, Stills) else [part.path]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _packets(part: Part) -> np.ndarray:
    """A row for each packet, in the file's order."""
    if isinstance(part, Stills):
        return np.array([(start, True, False, math.nan, 0) for start in part.starts], _PACKET)
    with open_video(part.path) as video:
        packets = np.fromiter(_rows(video), _PACKET)
        if video.container.streams.audio:  # sound fills the bytes between pictures
            packets["position"] = math.nan
    if packets["broken"].sum() > 0.98 * len(packets):  # it does decode, so this is its recorder's way of writing
        packets["broken"] = False
    return packets[(packets["start"] >= 0) & (packets["start"] < part.duration)]


def _rows(video: VideoFile) -> Iterator[tuple[float, bool, bool, float, int]]:
    codec = video.stream.codec_context
    header = codec.extradata or b""
    at = {"h264": 4, "hevc": 21}.get(codec.name, len(header))
    width = (header[at] & 3) + 1 if len(header) > at and header[0] == 1 else 0
    opening = _OPENINGS.get(codec.name, _NOT_ZEROS if codec.codec.lossy else _ANYTHING)
    for packet in video.packets():
        content = memoryview(packet)
        whole = _adds_up(content, width) if width else packet.size < 32 or opening.match(content)
        broken = packet.is_corrupt or not whole
        yield video.start_of(packet), packet.is_keyframe, broken, packet.pos or math.nan, packet.size


def _adds_up(content: memoryview, width: int) -> bool:
    """Whether a packet is made of units that start with their length in that many bytes, as H.264's do in MP4."""
    position = 0
    while position + width <= len(content) and (length := int.from_bytes(content[position : position + width])):
        position += width + length
    return 0 < position <= len(content)


def _faults(packets: np.ndarray, duration: float) -> Iterator[Exclusion]:
    """Gaps, then damage, which lasts until the next whole key frame because later frames build on earlier ones."""
    starts = np.sort(packets["start"])
    if len(starts) < 2:
        return
    usual = float(np.quantile(np.diff(starts), 0.5, method="lower"))
    for before, after in pairwise([-usual, *starts.tolist()]):
        if after - before > max(GAP_SECONDS, 3 * usual):
            yield Exclusion(before + usual, after, GAP)
    # Where a container's own framing is lost, the reader skips bytes and time alike.
    unread = np.diff(packets["position"]) - 1.25 * packets["size"][:-1]
    skipped = (unread > 4096) & (np.diff(np.maximum.accumulate(packets["start"])) > 1.5 * usual)
    skipped &= np.diff(np.minimum.accumulate(packets["start"][::-1])[::-1]) > 1.5 * usual
    # The packet before a broken one has most likely lost its end.
    suspect = packets["broken"] | np.append(packets["broken"][1:] | skipped, False)
    keys = np.append(np.sort(packets["start"][packets["key"] & ~suspect]), duration)
    lost = packets["start"][suspect]
    for start, end in zip(lost.tolist(), keys[np.searchsorted(keys, lost)].tolist(), strict=True):
        yield Exclusion(start, end, DAMAGED)
