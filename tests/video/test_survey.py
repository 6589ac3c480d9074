"""What a file's bytes say: faults, changes, and copies."""

import os
import shutil

import numpy as np
import pytest
from safetensors.numpy import load, save

from alf_surg.core.errors import AlfSurgWarning
from alf_surg.video import fingerprint
from alf_surg.video.copies import originals
from alf_surg.video.find import find_recording, find_recordings
from alf_surg.video.frames import VideoError, frames_at, read_frames
from alf_surg.video.survey import Survey, survey
from tests.video.clips import number_of, numbered, offset_of, remux, write_clip
from tests.video.screens import grainy, knot_tying, surgery, theatre

STREAMABLE = {"options": {"g": "50", "bf": "0", "sc_threshold": "0"}, "muxer": {"movflags": "faststart"}}


def faults(video):
    return [(round(one.start, 2), round(one.end, 2), one.reason) for one in survey(find_recording(video)).faults]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_a_gap_in_the_timestamps(tmp_path, suffix):
    assert faults(write_clip(tmp_path / f"op.{suffix}", [*range(60), *range(15060, 15120)])) == [(2.4, 602.4, "gap")]


def test_a_gap_in_numbered_frames(tmp_path):
    for number in [*range(5), *range(100, 105)]:
        (tmp_path / f"{number}.png").write_bytes(b"")
    assert faults(f"{tmp_path}@1fps") == [(5, 100, "gap")]


def write_heavy(path):
    options = STREAMABLE["options"] | {"preset": "ultrafast"}
    return write_clip(path, 300, draw=lambda number: grainy(numbered(number), number, 8), options=options)


@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "garbage"])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_damage_lasts_until_the_next_key_frame_and_shifts_no_time(tmp_path, suffix, filler):
    path = write_heavy(tmp_path / f"op.{suffix}")
    assert faults(path) == []
    content, start, end = bytearray(path.read_bytes()), offset_of(path, 110) + 300, offset_of(path, 170)
    content[start:end] = filler(end - start)
    path.write_bytes(content)
    assert faults(path) == [(pytest.approx(4.4, abs=0.1), 8, "damaged")]
    assert number_of(next(frames_at(find_recording(path), [9]))[1]) == 225


@pytest.mark.parametrize(("suffix", "missing"), [("mp4", (5.6, 10)), ("mkv", (5.6, 10)), ("ts", (4.6, 5.6))])
def test_a_cut_file_says_what_is_missing(tmp_path, suffix, missing):
    path = write_clip(tmp_path / f"op.{suffix}", 250, **STREAMABLE)
    path.write_bytes(path.read_bytes()[: offset_of(path, 140) + 10])
    with pytest.warns(AlfSurgWarning, match="cut short"):
        assert faults(path)[-1] == (*missing, "missing")


@pytest.mark.parametrize("spoil", [lambda tail: b"", lambda tail: bytes(2000) + tail[2000:]], ids=["cut", "zeroed"])
def test_what_a_fragmented_mp4_loses_is_missing(tmp_path, spoil):
    path = write_clip(
        tmp_path / "op.mp4", 250, options=STREAMABLE["options"], muxer={"movflags": "frag_keyframe+empty_moov"}
    )
    assert faults(path) == []
    content = path.read_bytes()
    at = content.rindex(b"moof", 0, offset_of(path, 150)) + 8
    path.write_bytes(content[:at] + spoil(content[at:]))
    with pytest.warns(AlfSurgWarning, match="damaged or cut short; it breaks off at 0:06"):
        assert faults(path) == [(5, 6, "missing")]


@pytest.mark.parametrize(("suffix", "codec"), [("mpg", "mpeg2video"), ("vob", "mpeg2video"), ("wmv", "wmv2")])
def test_half_a_file_that_states_no_length_is_noticed(tmp_path, suffix, codec):
    path = write_clip(tmp_path / f"op.{suffix}", 250, codec=codec)
    assert faults(path) == []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 7])
    with pytest.warns(AlfSurgWarning, match="cut short"):
        assert faults(path)[-1][2] == "missing"


def test_a_transport_stream_is_read_on_after_a_large_hole(tmp_path):
    path = write_clip(tmp_path / "op.ts", 250, options=STREAMABLE["options"])
    content, start, end = path.read_bytes(), offset_of(path, 110), offset_of(path, 140)
    path.write_bytes(content[:start] + bytes(188 * 5000) + content[end:])
    assert faults(path) == [(pytest.approx(4.4, abs=0.1), 6, "damaged")]
    assert number_of(next(frames_at(find_recording(path), [9]))[1]) == 225


@pytest.mark.parametrize(("numbers", "missing"), [((1, 2), [(3, 4)]), ((2,), [(0, 2)]), ((1, 2, 3), [])])
def test_parts_that_the_names_promise_are_missed(tmp_path, recwarn, numbers, missing):
    for number in numbers:
        write_clip(tmp_path / f"op part {number} of 3.mp4", 50)
    assert faults(tmp_path) == [(*span, "missing") for span in missing]
    assert bool(recwarn) == bool(missing)


def test_a_cut_part_shifts_no_later_time(tmp_path):
    first = write_clip(tmp_path / "part1.mp4", 500, **STREAMABLE)
    first.write_bytes(first.read_bytes()[: offset_of(first, 50)])
    write_clip(tmp_path / "part2.mp4", range(500, 550), late=-500)
    with pytest.warns(AlfSurgWarning, match="cut short"):
        assert faults(tmp_path) == [(2, 20, "missing")]
        assert [number_of(picture) for _, picture in read_frames(tmp_path)][-3:] == [49, 500, 525]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["ts", "m2ts"])
def test_a_sped_up_recording_survives_a_remux(tmp_path, suffix):
    path = remux(write_clip(tmp_path / "op.mp4", 30), tmp_path / f"op.{suffix}", slower=100)
    assert (find_recording(path).duration, faults(path)) == (120, [])
    assert [number_of(picture) for _, picture in read_frames(path, 0.25)] == list(range(30))


def test_a_patch_between_the_sampled_blocks_is_noticed_with_the_date_put_back(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "HASHED_BYTES", 128)
    heavy = write_heavy(tmp_path / "original.mp4")
    recording = find_recording(path := shutil.copy(heavy, tmp_path / "op.mp4"))
    before, stat = survey(recording), recording.parts[0].path.stat()
    with recording.parts[0].path.open("r+b") as file:
        file.seek(2000)
        file.write(b"patch")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert find_recording(path).fingerprint == recording.fingerprint
    assert survey(recording).digest != before.digest == survey(find_recording(heavy)).digest
    with pytest.raises(VideoError, match="changed while it was being read"):
        before.check(recording)


def test_a_file_that_was_swapped_since_it_was_found_is_refused(tmp_path):
    recording = find_recording(write_clip(tmp_path / "a.mp4", 25))
    write_clip(tmp_path / "b.mp4", 26).replace(tmp_path / "a.mp4")
    with pytest.raises(VideoError, match=r"a\.mp4: changed"):
        survey(recording)


@pytest.mark.parametrize("frames", [range(60), [*range(600), 900]])
def test_a_survey_can_be_stored(tmp_path, frames):
    original = survey(find_recording(write_clip(tmp_path / "op.mkv", frames)))
    assert repr(Survey.from_arrays(load(save(original.to_arrays())))) == repr(original)


def test_copies_are_one_recording_however_they_were_made(tmp_path):
    def clip(name, draw, crf=20):
        return write_clip(tmp_path / name, 16, rate=1, draw=draw, options={"crf": str(crf), "preset": "ultrafast"})

    shutil.copy(clip("a.mp4", surgery), tmp_path / "b.mp4")
    remux(tmp_path / "a.mp4", tmp_path / "c.mkv")
    clip("d.mp4", lambda seconds: surgery(seconds)[::2, ::2], crf=28)
    clip("e.mp4", lambda seconds: surgery(seconds, seed=1))
    clip("f.mp4", knots := knot_tying(theatre(0)))
    clip("g.mp4", lambda seconds: knots(seconds + 1))
    clip("h.mp4", lambda seconds: np.pad(16 + surgery(seconds) // 7 * 6, ((0, 0), (40, 40), (0, 0))))
    assert "".join(one.name for one in originals(find_recordings(tmp_path)).values()) == "aaaaefga"
