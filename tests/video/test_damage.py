"""Damaged files, files that are no video, and the limits."""

import socket
import warnings
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.video.find import find_recording, find_recordings
from alf_surg.video.frames import VideoError, frames_at, read_frames
from tests.video.clips import number_of, offset_of, write_clip

STREAMABLE = {"options": {"g": "50", "bf": "0"}, "muxer": {"movflags": "faststart"}}


def numbers(path):
    return [number_of(picture) for _, picture in read_frames(path)]


@pytest.mark.parametrize("name", ["op.mp4", "op.mkv", "op.avi"])
def test_a_file_that_was_cut_short_is_read_as_far_as_it_goes(tmp_path, name):
    path = write_clip(tmp_path / name, 250, **STREAMABLE)
    path.write_bytes(path.read_bytes()[: offset_of(path, 140) + 10])
    with pytest.warns(AlfSurgWarning, match=f"{name}: damaged or cut short; only the first 0:06 of 0:10"):
        assert numbers(path) == [0, 25, 50, 75, 100, 125]


@pytest.mark.parametrize("first_lost", [140, 215])
def test_a_tail_of_zeros_is_left_out(tmp_path, first_lost):
    path = write_clip(tmp_path / "op.mp4", 250, **STREAMABLE)
    content = path.read_bytes()
    path.write_bytes(content[: offset_of(path, first_lost)].ljust(len(content), b"\0"))
    with pytest.warns(AlfSurgWarning, match="damaged or cut short"):
        assert numbers(path) == list(range(0, first_lost, 25))


def test_damage_in_the_middle_is_bridged_and_shifts_no_time(tmp_path):
    path = write_clip(tmp_path / "op.mp4", 250, **STREAMABLE)
    content, start, end = bytearray(path.read_bytes()), offset_of(path, 110), offset_of(path, 150)
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    with pytest.warns(AlfSurgWarning, match="op.mp4: damaged near 0:04"):
        assert numbers(path) == [0, 25, 50, 75, 100, 109, 150, 175, 200, 225]


def test_long_damage_gives_the_same_picture_however_it_is_reached(tmp_path):
    path = write_clip(tmp_path / "op.mp4", 300, rate=1, **STREAMABLE)
    content, start, end = bytearray(path.read_bytes()), offset_of(path, 60), offset_of(path, 250)
    content[start:end] = bytes(end - start)
    path.write_bytes(content)
    with pytest.warns(AlfSurgWarning, match="damaged near"):
        assert numbers(path)[240] == number_of(next(frames_at(find_recording(path), [240]))[1]) == 59


def test_a_file_that_ends_while_it_is_read_is_an_error_and_not_a_frozen_picture(tmp_path):
    recording = find_recording(path := write_clip(tmp_path / "op.mkv", 500, **STREAMABLE))
    path.write_bytes(path.read_bytes()[: offset_of(path, 140)])
    with pytest.raises(VideoError, match=r"op\.mkv: could not be read past 0:06, though it lasts 0:20"):
        numbers(recording)


def test_streams_joined_end_to_end_are_refused(tmp_path):
    path = write_clip(tmp_path / "op.ts", 250)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(AlfSurgError, match="clock starts again"):
        find_recording(path)


def test_streams_that_begin_part_way_are_ignored(tmp_path):
    """There are many, since whether PyAV trips over one depends on what happens to lie in memory."""
    path = write_clip(tmp_path / "op.ts", 500, **STREAMABLE)
    sound = b"\x10\0\0\1\xc0\0\xb2\x80\0\0".ljust(185, b"\0")
    late = b"".join(b"\x47" + (0x4200 + stream).to_bytes(2) + sound for stream in range(200))
    content, place = path.read_bytes(), offset_of(path, 400)
    padding = b"\x47\x1f\xff\x10".ljust(188, b"\xff") * 2000  # out of sight of FFmpeg's look at the end
    path.write_bytes(content[:place] + late + padding + content[place:])
    assert numbers(path) == list(range(0, 500, 25))


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return [write_clip(folder / f"op.{suffix}", 75, **STREAMABLE) for suffix in ("mp4", "mkv", "avi", "ts")]


@settings(max_examples=60)
@given(st.integers(0, 3), st.integers(0, 2**32), st.sampled_from([1, 10, 100]))
def test_random_damage_gives_pictures_or_a_plain_message(sound_files, which, seed, changes):
    content, random = np.fromfile(sound_files[which], np.uint8), np.random.default_rng(seed)
    content[random.integers(len(content), size=changes)] = random.integers(256, size=changes)
    content.tofile(path := sound_files[which].with_stem("damaged"))
    with warnings.catch_warnings(action="ignore"):
        try:
            recording = find_recording(path)
            assert len(list(read_frames(recording, min(1, 3 / recording.duration)))) >= 1
        except AlfSurgError as error:
            assert path.name in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("op.mp4", b"", "the file is empty"),
        ("op.mp4", b"\0\0\0\x18ftypisom" + bytes(500), "before its index was written"),
        ("labels.csv", b"video,start,end,phase\n", "not a video file"),
        ("cholec80.tar.gz", b"\x1f\x8b", "an archive. Unpack it"),
        ("video01.tfrecord", b"\0", "a TFRecord file"),
    ],
)
def test_what_is_no_video_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    for path in [tmp_path / name] + [tmp_path] * (name != "labels.csv"):
        with pytest.raises(AlfSurgError, match=f"{name}: .*{cause}"):
            find_recordings(path)


def test_sound_alone_is_no_video(tmp_path):
    with av.open(tmp_path / "op.mp4", "w") as file:
        stream = file.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        file.mux(stream.encode(silence) + stream.encode())
    with pytest.raises(AlfSurgError, match="holds no video"):
        find_recording(tmp_path / "op.mp4")


PLAYLISTS = [
    "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n",
    "ffconcat version 1.0\nfile {}\n",
]


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.parametrize("playlist", PLAYLISTS)
def test_a_playlist_opens_neither_the_network_nor_another_file(tmp_path, name, playlist):
    write_clip(tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/op.ts"
        for target in (address, "other.ts"):
            (tmp_path / name).write_text(playlist.format(target))
            with pytest.raises(AlfSurgError, match="not a video"):
                find_recording(tmp_path / name)
        with pytest.raises(AlfSurgError, match="network addresses are never opened"):
            find_recording(address)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_name_that_looks_like_a_protocol_is_a_file(tmp_path, monkeypatch):
    write_clip(tmp_path / "concat:10:30 %d é.mp4", 50)
    monkeypatch.chdir(tmp_path)
    assert numbers("concat:10:30 %d é.mp4") == [0, 25]


def test_twelve_hours_are_read_and_fifty_are_refused(tmp_path):
    hourly = Fraction(1, 3600)
    assert find_recording(write_clip(tmp_path / "long.mkv", 12, rate=hourly)).duration == 12 * 3600
    with pytest.raises(AlfSurgError, match="lasts 50 hours, and the limit is 48"):
        find_recording(write_clip(tmp_path / "endless.mkv", 50, rate=hourly))


def test_4k_is_read_and_more_than_8k_is_refused(tmp_path):
    def flat(width, height):
        picture = np.zeros((height, width, 3), np.uint8)
        return write_clip(tmp_path / f"{width}.avi", 1, codec="mjpeg", pixels="yuvj420p", draw=lambda _: picture)

    assert next(read_frames(flat(3840, 2160)))[1].shape == (2160, 3840, 3)
    with pytest.raises(AlfSurgError, match="larger than the limit of 8192x4320"):
        find_recording(flat(8192, 4400))
