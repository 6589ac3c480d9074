"""How long a video file really plays. Of a sound file only the end is read."""

from bisect import bisect_left
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

import av

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Part
from alf_surg.core.timeline import Exclusion, clock
from alf_surg.video.container import VideoFile, check_duration, open_video
from alf_surg.video.framing import breaks_off

MISSING = "missing"
_CLOCK_SAMPLES = 32


def probe(path: Path) -> Part:
    """A video file's length and rate. A damaged tail is left out, with a warning."""
    with open_video(path) as video:
        if video.is_bare:
            return _counted(video)
        claimed = _claimed_duration(video)
        check_duration(path, claimed)
        rate, unstated = video.rate, 0.0
        if video.container.format.name in ("mpeg", "mpegts"):
            # These have only the codec's word for their rate, which a change of speed leaves as it was.
            if rate and (step := _first_step(video)) > 1.5 / rate:
                rate, unstated = 1 / step, step - 1 / rate
            _check_clock(video, rate)
        duration = round((_end_if_sound(video, claimed) or _end_of_what_decodes(path)) + unstated, 6)
        start, torn = video.origin * video.tick, breaks_off(video)
    check_duration(path, duration)
    if claimed - duration > 0.5 + 2 / (rate or 1):
        warn(f"{path}: damaged or cut short; only the first {clock(duration)} of {clock(claimed)} can be read.")
        return Part(path, duration, rate, start, (Exclusion(duration, claimed, MISSING),))
    if torn:
        warn(f"{path}: damaged or cut short; it breaks off at {clock(duration)}.")
    return Part(path, duration, rate, start, (broken_off(duration),) if torn else ())


def broken_off(seconds: float) -> Exclusion:
    """The mark of a recording that went on, for nobody knows how long."""
    return Exclusion(max(0.0, seconds - 1), seconds, MISSING)


def _counted(video: VideoFile) -> Part:
    """A bare stream lasts as long as its frames do."""
    rate = video.rate or 25
    return Part(video.path, sum(1 for _ in video.packets()) / rate, rate)


def _claimed_duration(video: VideoFile) -> float:
    if video.container.format.name == "avi" and video.stream.frames:  # its duration shrinks with the file
        return video.stream.frames * video.tick
    if video.stream.duration:
        return video.seconds((video.stream.start_time or 0) + video.stream.duration)
    # Matroska and FLV give the time at which the longest stream ends, and Matroska may have a tag for each stream.
    with suppress(KeyError, ValueError):
        hours, minutes, seconds = map(float, video.stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - video.origin * video.tick
    return max(0.0, (video.container.duration or 0) / av.time_base - video.origin * video.tick)


def _first_step(video: VideoFile) -> float:
    """The shortest time between the first frames."""
    starts = sorted(video.start_of(packet) for packet in islice(video.packets(), 32))
    return round(min((later - earlier for earlier, later in pairwise(starts)), default=0.0), 6)


def _check_clock(video: VideoFile, rate: float | None) -> None:
    """MPEG streams can be joined end to end like any bytes. Their clock then starts again, and no time is unique."""
    times: list[float] = []
    for sample in range(_CLOCK_SAMPLES):
        with suppress(av.FFmpegError):
            video.container.seek((video.container.size or 0) * sample // _CLOCK_SAMPLES, unsupported_byte_offset=True)
            times += (video.start_of(packet) for packet in islice(video.packets(), 1))
    if any(later < earlier - max(1, 16 / (rate or 25)) for earlier, later in pairwise(times)):
        raise AlfSurgError(
            f"{video.path}: its clock starts again part-way, as when files are joined with `cat` or `copy /b`. "
            "Give the pieces as parts, or mend it with `ffmpeg -i FILE -c copy mended.mkv`."
        )


def _end_if_sound(video: VideoFile, claimed: float) -> float | None:
    """Where the last packet ends, if the decoder takes both it and the last key frame."""
    for earlier in (0, 30):  # without an index, a seek may land after the last key frame
        packets = video.packets_near(max(0, claimed - earlier))
        if (key := next(packets, None)) is not None:
            end, last = _end(video, key), key
            for last in packets:
                end = max(end, _end(video, last))
            frames = [frame for packet in (key, last, None) for frame in video.decode(packet)]
            return end if frames and not video.damaged else None
    return None


def _end_of_what_decodes(path: Path) -> float:
    """Reads the whole file, finds the last key frame that decodes by halving, and decodes on from there."""
    with open_video(path) as video:
        keys = [video.start_of(packet) for packet in video.packets() if packet.is_keyframe]
        sound = bisect_left(keys, True, key=lambda time: not _key_decodes(video, time))
    with open_video(path) as video:
        start = keys[sound - 1] if sound else 0
        packets = (packet for packet in video.packets() if video.start_of(packet) >= start)
        end, decoded = 0.0, False
        for packet in packets:
            errors = len(video.damaged)
            decoded |= bool(video.decode(packet))
            end = max(end, _end(video, packet)) if len(video.damaged) == errors else end
        if not (decoded or video.decode(None)) or end <= 0:
            raise AlfSurgError(f"{path}: damaged; none of its pictures can be decoded.")
    return end


def _key_decodes(video: VideoFile, time: float) -> bool:
    key = next(video.packets_near(time), None)
    return bool(video.decode(key) + video.decode(None))


def _end(video: VideoFile, packet: av.Packet) -> float:
    """When a frame leaves the screen. One that an edit list hides was never on it."""
    if packet.is_discard:
        return 0.0
    return round(video.start_of(packet) + ((packet.duration or 0) * video.tick or 1 / (video.rate or 1)), 6)
