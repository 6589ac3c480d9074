"""`alf-surg labels` and `alf-surg check`."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from alf_surg.api.check import check
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Segment
from alf_surg.labels.bind import Case
from alf_surg.labels.contact_sheet import GAP, LINE, TILE
from alf_surg.labels.summary import summarize
from alf_surg.video.write import write_video
from tests.labels.helpers import recording

HEAD = "video,start,end,phase\n"


@pytest.fixture
def videos(tmp_path, monkeypatch):
    """Two videos of 10 s at 5 fps: red, then green, between black margins."""
    pictures = np.zeros((50, 48, 128, 3), np.uint8)
    pictures[:25, :, 32:96, 0] = pictures[25:, :, 32:96, 1] = 200
    for name in ("op1", "op2"):
        write_video(tmp_path / "videos" / f"{name}.mp4", pictures, 5)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "videos"


def test_labels_prints_the_plain_table(cli, save, videos):
    path = save("File;Start frame;Label\nOP1.mp4;0;prep\nOP1.mp4;20;calot\n")
    printed = cli("labels", path, "--videos", videos, "--procedure", "cholecystectomy")
    assert printed == (0, HEAD + "op1,0,4,Preparation\nop1,4,10,CalotTriangleDissection\n", "")


def test_a_mistake_prints_one_message_and_no_table(cli, save):
    status, out, err = cli("labels", save("Frame\tPhase\n0\tA\n1\tA\n2\tA\n"))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "labels.csv" in err and "--rate" in err


@pytest.mark.parametrize("command", [("check",), ("suggest",), ("adapters",), ("fit", "--out", "site")])
def test_a_second_label_file_does_not_silently_replace_the_first(cli, save, videos, command):
    first, second = save(HEAD + "op1,0,4,A\n", "first.csv"), save(HEAD + "op2,0,4,B\n", "second.csv")
    status, _, err = cli(*command, videos, "--labels", first, "--labels", second)
    assert status == 2 and "one folder" in err


def test_check_describes_sound_data(cli, save, videos):
    labels = save(HEAD + "op1,1,5,Prep\nop1,5.2,10.2,Calot\n")
    status, out, _ = cli("check", videos, "--labels", labels, "--procedure", "cholecystectomy")
    assert status == 0
    words = " ".join(out.split())
    assert "op1: 0:10 long, 5 frames a second labelled 0:01 to 0:10" in words
    assert "read as table, in seconds gaps 0:00-0:01 (1 s) op2: 0:10 long, 5 frames a second no labels" in words
    assert "Preparation 1 0:04 1" in words and "No example of ClippingCutting" in words
    assert "op2 is a copy of op1" in words and "No problems found" in words
    assert not list(videos.parent.glob("*.jpg"))


def test_check_tells_every_problem_at_once(cli, save, videos):
    save("not a video", "videos/broken.mp4")
    labels = save(HEAD + "op1,0,6,Prep\nop1,4,8,Calot\nop1,8,10,Cliping\nop2,0,16,Prep\n")
    status, out, err = cli("check", videos, "--labels", labels, "--procedure", "cholecystectomy")
    assert status == 2
    assert "rows 2 and 3 overlap" in out and "Did you mean 'ClippingCutting'" in out and "run to 16 s" in out
    assert "broken.mp4" in err and "Found 4 problems" in err


def test_check_names_labels_that_contradict_the_order(cli, save, videos):
    swapped = HEAD + "op1,0,2,Prep\nop1,2,5,Clipping\nop1,5,9,Calot\n"
    command = ("check", videos, "--procedure", "cholecystectomy", "--labels")
    status, _, err = cli(*command, save(swapped))
    assert status == 2 and "ClippingCutting is always labelled before CalotTriangleDissection" in " ".join(err.split())
    status, out, _ = cli(*command, save(swapped + "op2,0,5,Calot\nop2,5,7,Clipping\n"))
    assert status == 0 and "No problems" not in out
    assert "CalotTriangleDissection at 0:05 follows ClippingCutting at 0:02" in " ".join(out.split())


def test_lengths_are_doubted_only_where_the_labels_bound_them():
    phases = [{"name": name, "minutes": minutes} for name, minutes in (("A", (1, 4)), ("B", (20, 45)), ("C", (1, 4)))]

    def doubts(*rows):
        case = Case("op", None, [], [Segment(*row) for row in rows])
        return summarize(recording("op", 2040), case, Procedure(phases=phases)).doubts

    assert not doubts((10, 18, "A"), (900, 908, "B"), (2000, 2008, "C"))
    assert doubts((10, 18, "A"), (1900, 1908, "A"), (1950, 1958, "B"), (2000, 2008, "C")) == (
        "A lasts 31:38 or more, but usually 1 to 4 minutes.",
        "B lasts 1:32 at most, but usually 20 to 45 minutes.",
    )


def test_check_reports_damage(tmp_path):
    path = tmp_path / "op.mp4"
    write_video(path, np.random.default_rng(0).integers(0, 255, (50, 48, 64, 3), np.uint8), 5)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 8000] = bytes(8000)
    path.write_bytes(content)
    assert "damaged" in check(path).problems[0]


def test_check_needs_two_phases(save, videos):
    (problem,) = check(videos, save(HEAD + "op1,0,6,A\n")).problems
    assert "at least two phases" in problem


def test_the_contact_sheet_shows_cropped_frames_in_time_order(videos, tmp_path):
    sheet = np.asarray(Image.open(check(videos, out=tmp_path / "sheet.png").contact_sheet))
    assert (tmp_path / "sheet.png").stat().st_mode & 0o077 == 0
    line = sheet[GAP + LINE + 70]
    np.testing.assert_allclose(line[GAP + 10], (200, 0, 0), atol=12)
    np.testing.assert_allclose(line[6 * (TILE[0] + GAP) + GAP + 10], (0, 200, 0), atol=12)


def test_a_contact_sheet_that_cannot_be_written_costs_no_findings(videos):
    found = check(videos, out=videos / "op1.mp4/sheet.jpg")
    assert (len(found.recordings), found.problems, found.contact_sheet) == (2, (), None)
    assert "could not be written" in found.notes[-1]


def test_neither_command_loads_a_model_library():
    code = "import sys, alf_surg.api.check, alf_surg.api.labels, alf_surg.labels.write; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "transformers", "datasets", "pandas", "matplotlib"} & set(loaded)


def test_fit_says_when_it_was_given_no_order(cli, save, videos, tiny_backbone):
    labels = save(HEAD + "op1,0,5,Prep\nop1,5,10,Calot\n")
    fit = ("fit", videos, "--labels", labels, "--backbone", tiny_backbone, "--overwrite", "--out", "site")
    assert "No order of phases" in cli(*fit).out
    ordered = cli(*fit, "--procedure", "cholecystectomy")
    assert ordered.status == 0 and "No order of phases" not in ordered.out
