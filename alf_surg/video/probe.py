"""How long a video file really plays, found without reading all of it."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import av

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Part
from alf_surg.core.timeline import clock
from alf_surg.video.container import VideoFile, check_duration, open_video


def probe(path: Path) -> Part:
    """A video file's length and rate. A damaged tail is left out, with a warning."""
    with open_video(path) as video:
        claimed = _claimed_duration(video)
        check_duration(path, claimed)
        rate = _rate(video)
        duration = _end_if_sound(video, claimed, rate) or _end_of_what_decodes(path, rate)
    check_duration(path, duration)
    if claimed - duration > 1 + 2 / (rate or 1):
        warn(f"{path}: damaged or cut short; only the first {clock(duration)} of {clock(claimed)} can be read.")
    return Part(path, duration, rate)


def _claimed_duration(video: VideoFile) -> float:
    if video.stream.duration:
        return video.seconds((video.stream.start_time or 0) + video.stream.duration)
    # Matroska and FLV give the time at which the file ends, not its length.
    return max(0.0, (video.container.duration or 0) / av.time_base - video.origin * video.tick)


def _rate(video: VideoFile) -> float | None:
    rate = video.stream.average_rate or video.stream.guessed_rate
    return float(rate) if rate else None


def _end_if_sound(video: VideoFile, claimed: float, rate: float | None) -> float | None:
    """Where the last packet ends, if the last key frame decodes."""
    for earlier in (0, 30):  # without an index, a seek may land after the last key frame
        packets = video.packets_near(max(0, claimed - earlier))
        if first := list(islice(packets, 1)):
            if not video.decode(first[0]) + video.decode(None):
                return None
            return max(_end(video, first, rate), _end(video, packets, rate))
    return None


def _end_of_what_decodes(path: Path, rate: float | None) -> float:
    """Where the last frame that decodes ends. Reads the whole file."""
    with open_video(path) as video:
        end = _end(video, video.packets(), rate)
    if end <= 0:
        raise AlfSurgError(f"{path}: damaged; none of its pictures can be decoded.")
    return end


def _end(video: VideoFile, packets: Iterable[av.Packet], rate: float | None) -> float:
    ends = (
        video.seconds(packet.pts or 0) + ((packet.duration or 0) * video.tick or 1 / (rate or 25))
        for packet in packets
        if not packet.is_discard
    )
    return round(max(ends, default=0.0), 6)
