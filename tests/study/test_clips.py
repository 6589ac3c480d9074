"""Clips and chapters, read back with FFmpeg's own demuxer."""

from fractions import Fraction

import av
import numpy as np
import pytest

from alf_surg import AlfSurgError, Exclusion, Segment, Study, Timeline, clips
from alf_surg.video.find import find_recording
from tests.study.made_up import PROCEDURE, guess

pytestmark = pytest.mark.filterwarnings("ignore::alf_surg.core.errors.AlfSurgWarning")


def film(path, drapes=()):
    """Twelve seconds of tissue at 10 frames a second, whose red is the frame's number. Key frames come every 2 s."""
    with av.open(path, "w") as file:
        file.metadata["title"] = "Jane Doe"
        video = file.add_stream("libx264", 10, {"x264-params": "keyint=20:min-keyint=20:scenecut=0", "crf": "10"})
        video.codec_context.width, video.codec_context.height, video.metadata["handler_name"] = 96, 64, "Jane Doe"
        sound = file.add_stream("aac", 8000)
        for number in range(120):
            color = (40, 110, 150) if number in drapes else (130 + number, 60, 60)
            shade = 0.85 + 0.15 * np.sin(np.add.outer(np.arange(64) / 7, np.arange(96) / 5) + number)[..., None]
            picture = (np.array(color) * shade).astype(np.uint8)
            file.mux(video.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 8000), np.float32), format="fltp")
        silence.sample_rate = 8000
        for packets in (video.encode(), sound.encode(silence), sound.encode()):
            file.mux(packets)
    return path


def study_of(video, timeline):
    study = Study(video.parent / "study")
    study.learn_phases(PROCEDURE)
    study.save_result(study.add([find_recording(video)])[0].id, timeline, "site")
    return study


def reds(path):
    with av.open(path) as file:
        return np.array([frame.to_ndarray(format="rgb24")[..., 0].mean() for frame in file.decode(video=0)])


def packets(path):
    with av.open(path) as file:
        return {bytes(packet) for packet in file.demux(video=0) if packet.size}


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize(("start", "first", "copied"), [(4.2, 40, True), (3.0, 30, False)])
def test_a_phase_is_cut_where_it_lies(cli, tmp_path, suffix, start, first, copied):
    study = study_of(video := film(tmp_path / f"op{suffix}"), guess(start, 9, 12))
    assert cli("clips", study.folder, "--out", tmp_path / "out", "--phase", "cut").status == 0
    seen = reds(clip := tmp_path / "out/op-Cut.mp4")
    assert 87 - first <= len(seen) <= 90 - first
    assert seen[:40] == pytest.approx(reds(video)[first : first + 40], abs=0.01 if copied else 2.5)
    assert suffix == ".ts" or (packets(clip) <= packets(video)) == copied
    with av.open(clip) as file:
        assert [stream.type for stream in file.streams] == ["video"] and file.start_time == 0
    assert b"Jane" not in clip.read_bytes() and clip.stat().st_mode & 0o077 == 0


def test_a_whole_recording_has_a_chapter_a_phase_as_corrected(tmp_path):
    study = study_of(video := film(tmp_path / "op.mp4"), guess(3, 9, 12))
    for _ in range(2):
        [path], failures = clips(study, tmp_path / "out")
        study.mark("op", 2, 4.5, "Open")
    with av.open(path) as file:
        chapters = [(each["start"] * each["time_base"], each["metadata"]["title"]) for each in file.chapters()]
    assert chapters == [(0, "Open"), (Fraction(9, 2), "Cut"), (9, "Close")]
    assert packets(path) == packets(video) and not failures


@pytest.mark.parametrize("reason", ["outside the body", "frozen", "test pattern"])
def test_what_is_outside_the_body_is_black_even_if_it_is_one_frame(tmp_path, reason):
    rows = (Segment(0, 6, "Open", 0.9), Segment(6, 12, "Cut", 0.9))
    timeline = Timeline("", rows, excluded=(Exclusion(1, 2, reason),))
    study = study_of(film(tmp_path / "op.mp4", drapes=[83]), timeline)
    for phase, black in (("Open", range(10, 20)), ("Cut", [23])):
        [path], _ = clips(study, tmp_path / "out", phase=phase)
        assert np.flatnonzero(reds(path) < 5).tolist() == list(black)


def test_no_video_is_replaced_and_a_moved_one_is_found_again(tmp_path):
    study = study_of(video := film(tmp_path / "op.mp4"), guess(4, 9, 12))
    before = video.read_bytes()
    assert "so it stays" in str(clips(study, tmp_path).failures[0]) and video.read_bytes() == before
    moved = video.rename(tmp_path / "moved.mp4")
    film(video, drapes=[0])
    assert "--videos" in str(clips(study, tmp_path / "out").failures[0])
    assert clips(study, tmp_path / "out", videos=[moved, video]) == ([tmp_path / "out/moved.mp4"], [])
    with pytest.raises(AlfSurgError, match="Did you mean 'Close'"):
        clips(study, tmp_path / "out", phase="Clos")
