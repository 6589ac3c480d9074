"""What recorders and phones write gives the frames that a player shows."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from alf_surg.core.errors import AlfSurgError
from alf_surg.video import decode
from alf_surg.video.find import find_recording
from alf_surg.video.frames import frames_at, read_frames
from alf_surg.video.survey import survey
from alf_surg.video.write import write_video
from tests.video.clips import every_frame, number_of, numbered, write_clip

pytestmark = pytest.mark.filterwarnings("error::alf_surg.core.errors.AlfSurgWarning")

X265 = "log-level=none:keyint=40:pools=none"
KINDS = {
    "h264.mp4": {"options": {"g": "40"}},
    "open-groups.mp4": {"options": {"x264-params": "keyint=40:open-gop=1:b-adapt=0:scenecut=0"}},
    "intra-refresh.mp4": {"options": {"x264-params": "keyint=40:intra-refresh=1:bframes=0:scenecut=0"}},
    "one-key-frame.mp4": {"options": {"x264-params": "keyint=infinite:scenecut=0"}},
    "fragmented.mp4": {"options": {"g": "40"}, "muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "ten-bit.mov": {"pixels": "yuv420p10le", "options": {"g": "40"}},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": X265, "preset": "ultrafast"}},
    "h264.mkv": {"options": {"g": "40"}},
    "unfinished.mkv": {"options": {"g": "40"}, "muxer": {"live": "1"}},
    "late.mkv": {"options": {"g": "40"}, "late": 2500},
    "late.mp4": {"options": {"g": "40"}, "late": 2500},
    "late.ts": {"options": {"g": "40"}, "late": 90_000},
    "h264.mts": {"options": {"g": "40"}},
    "h264.flv": {"options": {"g": "40"}},
    "h264.avi": {"options": {"g": "40"}},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mpeg4-b-frames.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj422p"},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.mxf": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "wmv2.wmv": {"codec": "wmv2"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "40", "deadline": "realtime", "cpu-used": "8"}},
    "av1.mkv": {"codec": "libsvtav1", "options": {"g": "40", "preset": "12"}},
    "prores.mov": {"codec": "prores", "pixels": "yuv422p10le"},
}
DECODED_IN_FULL = ("intra-refresh.mp4", "h264.avi", "mpeg4-b-frames.avi")
FRAMES = 250
TISSUE = 190, 60, 55


@pytest.fixture(scope="module", params=KINDS)
def clip(request, tmp_path_factory):
    path = write_clip(tmp_path_factory.mktemp("kind") / request.param, FRAMES, **KINDS[request.param])
    return find_recording(path), every_frame(path)


def test_one_a_second_is_every_25th_frame(clip):
    recording, _ = clip
    assert (recording.duration, recording.rate) == (pytest.approx(10, abs=0.001), 25)
    assert survey(recording).faults == ()
    assert [(time, number_of(picture)) for time, picture in read_frames(recording)] == [(n, 25 * n) for n in range(10)]


@settings(max_examples=7, phases=[Phase.explicit, Phase.generate])
@example([5, 36, 38, 80, 95, 120, 122, 159, 160, 240, 245], 30.0)  # key frames, and their neighbours on either side
@given(st.lists(st.integers(0, FRAMES - 1), min_size=1, max_size=8), st.sampled_from([1.5, 30.0]))
def test_skipping_and_seeking_give_the_pixels_of_a_full_decode(clip, numbers, seek_beyond):
    recording, expected = clip
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decode, "SEEK_BEYOND", max(seek_beyond, 4 * ("refresh" in recording.name)))
        if recording.parts[0].path.name not in DECODED_IN_FULL:
            patch.delattr(decode, "_decode_all")
        pictures = [picture for _, picture in frames_at(recording, np.array(numbers) / 25)]
    assert [number_of(picture) for picture in pictures] == sorted(numbers)
    assert all(np.array_equal(picture, expected[n]) for picture, n in zip(pictures, sorted(numbers), strict=True))


def test_sparse_times_decode_few_packets(tmp_path, monkeypatch):
    recording = find_recording(write_clip(tmp_path / "op.mp4", 2500, options={"g": "50", "preset": "ultrafast"}))
    decoded, plain = [], decode.VideoFile.decode
    monkeypatch.setattr(
        decode.VideoFile, "decode", lambda video, packet: decoded.append(packet) or plain(video, packet)
    )
    assert [number_of(picture) for _, picture in frames_at(recording, [4, 8.2, 90])] == [100, 205, 2250]
    assert len(list(filter(None, decoded))) == 1 + 6 + 1


def test_a_variable_rate_goes_by_timestamps(tmp_path):
    kept = [n for n in range(250) if n < 125 or n % 5 == 0]
    pictures = read_frames(write_clip(tmp_path / "op.mp4", kept))
    assert [number_of(picture) for _, picture in pictures] == list(range(0, 250, 25))


def test_a_frame_stays_on_screen_through_a_pause(tmp_path):
    path = write_clip(tmp_path / "op.mkv", [*range(30), *range(100, 130)])
    assert [number_of(picture) for _, picture in read_frames(path)] == [0, 25, 29, 29, 100, 125]


@pytest.mark.parametrize(("late", "expected"), [(10, [0, 25]), (50, [0, 0, 0, 25])])
def test_sound_that_starts_well_before_the_pictures_sets_the_clock(tmp_path, late, expected):
    def add_sound(video):
        sound = video.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        video.container.mux(sound.encode(silence))

    path = write_clip(tmp_path / "op.mkv", 50, late=late, setup=add_sound)
    assert [number_of(picture) for _, picture in read_frames(path)] == expected


def test_ntsc_rates_do_not_drift(tmp_path):
    path = write_clip(tmp_path / "op.mkv", 1200, rate=Fraction(30000, 1001), options={"preset": "ultrafast"})
    assert [number_of(picture) for _, picture in read_frames(path, 0.1)] == [0, 299, 599, 899, 1198]


def test_sampling_faster_than_the_file_repeats_pictures_that_can_be_changed_apart(tmp_path):
    pictures = [picture for _, picture in read_frames(write_clip(tmp_path / "op.mp4", 3, rate=Fraction(1, 4)))]
    pictures[0][:] = 255
    assert [number_of(picture) for picture in pictures[1:]] == [0] * 3 + [1] * 4 + [2] * 4


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)])
def test_the_rotation_flag_is_obeyed(tmp_path, degrees, mirrored):
    path = write_clip(
        tmp_path / "op.mp4", [5], setup=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored)
    )
    expected = np.rot90(every_frame(path)[0], degrees // 90)  # both count anticlockwise
    ((_, picture),) = read_frames(path)
    assert np.array_equal(picture, expected[:, ::-1] if mirrored else expected)


def test_a_dv_tape_has_its_rate_and_shape(tmp_path):
    recording = find_recording(write_clip(tmp_path / "op.dv", 5, codec="dvvideo", draw=lambda n: numbered(n, 720, 576)))
    ((_, picture),) = frames_at(recording, [0.12])
    assert (recording.rate, picture.shape, number_of(picture)) == (25, (576, 768, 3), 3)


def test_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    ((_, picture),) = read_frames(write_clip(tmp_path / "op.mp4", [5], setup=widen))
    assert (picture.shape, number_of(picture)) == ((64, 128, 3), 5)


def test_interlaced_video_shows_no_combs(tmp_path):
    def two_fields(number):
        picture = numbered(2 * number)
        picture[1::2] = numbered(4095 - 2 * number)[1::2]
        return picture

    path = write_clip(tmp_path / "op.mp4", 50, draw=two_fields, options={"x264-params": "tff=1", "crf": "10"})
    _, (_, picture) = read_frames(path)
    assert (picture.shape, number_of(picture)) == ((64, 96, 3), 50)
    assert np.abs(np.diff(picture[:24].astype(int), axis=0)).max() < 20


@pytest.mark.parametrize(("matrix", "levels"), [("ITU709", "MPEG"), ("ITU601", "JPEG")])
def test_colors_follow_the_files_matrix_and_range(tmp_path, matrix, levels):
    color = np.full((64, 96, 3), (200, 60, 40), np.uint8)
    frame = av.VideoFrame.from_ndarray(color).reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=levels)
    with av.open(tmp_path / "op.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, width=96, height=64)
        stream.codec_context.colorspace, stream.codec_context.color_range = frame.colorspace, frame.color_range
        file.mux(stream.encode(frame) + stream.encode())
    ((_, picture),) = read_frames(tmp_path / "op.mp4")
    assert np.abs(picture.astype(int) - color).max() <= 4


@pytest.mark.parametrize(("size", "matrix"), [((720, 1280), "ITU709"), ((576, 720), "ITU601")])
def test_a_file_that_names_no_matrix_gets_the_one_that_players_guess(tmp_path, size, matrix):
    frame = av.VideoFrame.from_ndarray(np.full((*size, 3), TISSUE, np.uint8))
    planes = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range="MPEG").to_ndarray()
    with av.open(tmp_path / "op.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, {"preset": "ultrafast"}, width=size[1], height=size[0])
        file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")) + stream.encode())
    ((_, picture),) = read_frames(tmp_path / "op.mp4")
    write_video(tmp_path / "ours.mp4", [picture], 1)
    assert picture[9, 9].tolist() == pytest.approx(TISSUE, abs=3)
    assert next(read_frames(tmp_path / "ours.mp4"))[1][9, 9].tolist() == pytest.approx(picture[9, 9].tolist(), abs=3)


@pytest.mark.parametrize(("curve", "stored"), [("bt2020-10", (159, 80, 62)), ("arib-std-b67", (149, 67, 49))])
def test_wide_gamut_and_high_range_are_mapped_to_an_ordinary_screen(tmp_path, curve, stored):
    frame = av.VideoFrame.from_ndarray(np.full((64, 96, 3), stored, np.uint8))
    options = {"x264-params": f"colorprim=bt2020:transfer={curve}:colormatrix=bt2020nc"}
    with av.open(tmp_path / "op.mp4", "w") as file:
        stream = file.add_stream("libx264", 25, options, width=96, height=64, pix_fmt="yuv420p10le")
        file.mux(stream.encode(frame.reformat(format="yuv420p10le", dst_colorspace="BT2020")) + stream.encode())
    ((_, picture),) = read_frames(tmp_path / "op.mp4")
    assert picture[9, 9].tolist() == pytest.approx(TISSUE, abs=7)


@pytest.mark.parametrize("fps", [0, -1, float("nan"), 1e9])
def test_an_impossible_rate_is_refused(fps):
    with pytest.raises(AlfSurgError, match="fps must be"):
        read_frames("op.mp4", fps)


def test_real_clips_match_a_full_decode(real_data):
    path = real_data / "clips" / "VID47_1131.mp4"
    with av.open(path) as file:
        expected = [one.to_ndarray(format="rgb24") for n, one in enumerate(file.decode(video=0)) if n % 100 == 0]
    assert np.array_equal([picture for _, picture in read_frames(path, 0.25)], expected)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_tags_that_are_not_utf_8_do_no_harm(tmp_path, suffix):
    def titled(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "Muller"

    path = write_clip(tmp_path / f"op.{suffix}", 50, setup=titled)
    assert b"Muller" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Muller", "Müller".encode("latin-1")))
    assert [number_of(picture) for _, picture in read_frames(path)] == [0, 25]
