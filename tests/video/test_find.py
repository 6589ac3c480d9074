"""Which files make which recordings, and what those are called."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.video import fingerprint
from alf_surg.video.find import find_recording, find_recordings
from alf_surg.video.frames import read_frames
from alf_surg.video.names import Place, unique_names
from alf_surg.video.stills import frames_recording, numbered_frames
from tests.video.clips import number_of, numbered, write_clip


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("second") / "op.mp4", 25)


@pytest.fixture
def folder_of(tmp_path, second):
    def make(*names):
        for name in names:
            (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(second, tmp_path / "site" / name)
        return tmp_path / "site"

    return make


def write_frames(folder, numbers, pattern="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.fromarray(numbered(number)).save(folder / pattern.format(number))
    return folder


def seen(video, fps=1.0):
    return [number_of(picture) for _, picture in read_frames(video, fps)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["video01.mp4", "video02.MP4", "._video01.mp4"], {"video01": 1, "video02": 1}),
        (["1.mp4", "2.mp4", "10.mp4"], {"1": 1, "2": 1, "10": 1}),
        (["pt1.mp4", "pt2.mp4"], {"pt1": 1, "pt2": 1}),
        (["counterpart1.mp4", "counterpart2.mp4"], {"counterpart1": 1, "counterpart2": 1}),
        (["part1.mp4", "part2.mp4"], {"site": 2}),
        (["a_part0.mp4", "a_part1.mp4", "b - Part 1 of 2.mp4", "b - Part 2 of 2.mp4"], {"a": 2, "b": 2}),
        (["a [part 1 of 2].mp4", "a [part 2 of 2].mp4", "bPart1.mp4", "bPart2.mp4"], {"a": 2, "b": 2}),
        (["op_part1_of_2_HD.mp4", "op_part2_of_2_HD.mp4"], {"op": 2}),
        (["op_part1.mp4"], {"op_part1": 1}),
        (["x/part1.mp4", "x/part2.mp4", "y/part1.mp4", "y/part2.mp4"], {"x": 2, "y": 2}),
        (["monday/op.mp4", "tuesday/op.mp4", "other.mp4"], {"other": 1, "monday/op": 1, "tuesday/op": 1}),
        (["a/raw/op.mp4", "b/raw/OP.mp4"], {"a/raw/op": 1, "b/raw/OP": 1}),
        (["op.mov", "op.mp4"], {"op.mov": 1, "op.mp4": 1}),
    ],
)
def test_names_and_parts(folder_of, files, expected):
    assert [(one.name, len(one.parts)) for one in find_recordings(folder_of(*files))] == list(expected.items())


@given(st.lists(st.tuples(st.sampled_from(["/a", "/A", "/b/a", "/"]), st.sampled_from(["op", "OP", "op-2", "op.x"]))))
def test_names_never_collide(places):
    names = unique_names([Place(Path(folder), stem, ".x") for folder, stem in places])
    assert len({name.lower() for name in names}) == len(places)


def test_ten_parts_are_one_timeline_with_part10_after_part9(tmp_path):
    files = [write_clip(tmp_path / f"part{n + 1}.mp4", range(25 * n, 25 * n + 25), late=-25 * n) for n in range(10)]
    assert seen(tmp_path, 2) == [int(12.5 * n) for n in range(20)]
    assert find_recordings(sorted(files)) == find_recordings(tmp_path)


@pytest.mark.parametrize(("numbers", "missing"), [((1, 3), 2), ((2, 3), 1)])
def test_a_missing_part_is_named(folder_of, numbers, missing):
    with pytest.raises(AlfSurgError, match=f"part {missing} is missing"):
        find_recordings(folder_of(*(f"op_part{n}.mp4" for n in numbers)))


def test_a_list_joins_files_of_any_name(folder_of):
    folder = folder_of("ch1_001.mp4", "ch1_002.mp4", "alone.mp4")
    (folder / "case7.parts").write_text("\ufeffch1_002.mp4\r\n\r\nch1_001.mp4\r\n")
    joined, alone = find_recordings(folder)
    assert (joined.name, [part.path.stem for part in joined.parts]) == ("case7", ["ch1_002", "ch1_001"])
    assert alone.name == "alone"


def test_what_is_given_twice_or_linked_in_a_loop_counts_once(folder_of):
    folder = folder_of("op.mp4")
    (folder / "loop").symlink_to(folder)
    assert [one.name for one in find_recordings([folder, folder / "op.mp4", str(folder)])] == ["op"]


def test_one_bad_file_leaves_the_rest_and_their_names(folder_of):
    folder, errors = folder_of("a/op.mp4", "b/op.mp4"), []
    (folder / "a/op.mp4").write_bytes(b"broken")
    assert [one.name for one in find_recordings([folder, folder / "gone.mp4"], on_error=errors.append)] == ["b/op"]
    assert ["gone.mp4: no such file" in str(errors[0]), "a/op.mp4" in str(errors[1])] == [True, True]


@pytest.mark.parametrize("hashed", [fingerprint.HASHED_BYTES, 512])
def test_a_fingerprint_follows_content_and_not_names(folder_of, monkeypatch, hashed):
    monkeypatch.setattr(fingerprint, "HASHED_BYTES", hashed)
    folder = folder_of("a.mp4", "b.mp4")
    write_clip(folder / "c.mp4", range(1, 26), late=-1)
    first, copy, other = (one.fingerprint for one in find_recordings(folder))
    assert first == copy != other


def test_frames_are_never_given_a_guessed_rate(tmp_path):
    with pytest.raises(AlfSurgError, match=r"do not say their frame rate.*op@1fps"):
        find_recordings(write_frames(tmp_path / "op", range(3)))


def test_the_rate_of_frames_is_stated_in_the_path_or_in_a_file(tmp_path):
    folder = write_frames(tmp_path / "op", range(1, 13), "frame{}.jpg")
    assert seen(f"{folder}@4fps") == [1, 5, 9]
    (tmp_path / "fps.txt").write_text("2,0 fps\n")
    assert seen(folder) == [1, 3, 5, 7, 9, 11]
    assert find_recording(tmp_path).name == "op"


def test_frame_numbers_are_times_so_gaps_shift_nothing(tmp_path):
    folder = write_frames(tmp_path, [0, 25, 75, 100])
    assert seen(f"{folder}@25fps") == [0, 25, 25, 75, 100]


def test_a_flat_folder_holds_a_recording_for_each_series(tmp_path):
    write_frames(tmp_path, [1, 2], "video01_{}.png")
    write_frames(tmp_path, [3, 4, 5], "video02_{:06}.png")
    assert {one.name: one.duration for one in find_recordings(f"{tmp_path}@1fps")} == {"video01": 2, "video02": 3}
    frames = numbered_frames(path.name for path in tmp_path.iterdir())["video02_"]
    assert seen(frames_recording(tmp_path, 1, frames=frames, first=1)) == [3, 3, 3, 4, 5]


def test_pictures_beside_or_below_videos_do_not_stop_them(folder_of):
    folder = write_frames(folder_of("op.mp4"), [1, 2])
    write_frames(folder / "snapshots", [1, 2])
    with pytest.warns(AlfSurgWarning, match="snapshots.*left out"):
        assert [one.name for one in find_recordings(folder)] == ["op"]


def test_one_damaged_picture_is_bridged(tmp_path):
    (write_frames(tmp_path, range(3)) / "1.png").write_bytes(b"broken")
    with pytest.warns(AlfSurgWarning, match="1.png: not a picture"):
        assert seen(f"{tmp_path}@1fps") == [0, 0, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such names")
def test_any_file_name_gives_a_name_that_results_can_hold(folder_of):
    folder = folder_of(
        os.fsdecode("Müller.mp4".encode("latin-1")), "a\x07b\nc.mp4", "é" * 125 + "1.mp4", "é" * 125 + "2.mp4"
    )
    recordings = find_recordings(folder)
    assert {one.name for one in recordings} == {"Müller", "a_b_c", "é" * 100, "é" * 100 + "-2"}
    assert all(seen(one) == [0] for one in recordings)


def test_a_link_to_itself_or_to_nothing_is_named_and_the_rest_is_found(folder_of):
    folder, errors = folder_of("op.mp4"), []
    for name, target in [("loop.mp4", "loop.mp4"), ("loop", "loop"), ("gone.mp4", "nowhere.mp4")]:
        (folder / name).symlink_to(target)
    assert [one.name for one in find_recordings([folder, folder / "loop"], on_error=errors.append)] == ["op"]
    assert sorted(Path(str(error).split(":")[0]).name for error in errors) == ["gone.mp4", "loop", "loop.mp4"]
