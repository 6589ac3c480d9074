"""Folders of label files and of clips."""

import shutil

import numpy as np
import pytest

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.labels.read import read_labels
from alf_surg.video.find import find_recordings
from alf_surg.video.write import write_video
from tests.labels.helpers import recording, rows


def test_label_files_add_up_and_other_files_are_named(save, tmp_path):
    save("start,end,phase\n0,5,A\n", "op1.csv")
    save("video,start,end,phase\nop1,5,9,B\nop2,0,3,A\n", "more/late.TSV")
    save("Frame\tGrasper\n0\t1\n", "video01-tool.txt")
    save("Labelled in March.", "README.txt")
    with pytest.warns(AlfSurgWarning, match=r"Passed over .*README.txt") as notes:
        assert rows(read_labels(tmp_path)) == [("op1", 0, 5, "A"), ("op1", 5, 9, "B"), ("op2", 0, 3, "A")]
    assert len(notes) == 1


@pytest.mark.filterwarnings("ignore:.*not given")
@pytest.mark.parametrize("name", ["steps.txt", "left.txt"])
def test_each_cases_folder_has_its_own_label_file(save, tmp_path, name):
    days = {"monday": "A", "tuesday": "B"}
    for day, phase in days.items():
        save(f"0,5,{phase}\n", f"{day}/{name}")
        save("", f"{day}/left.avi")
    both = [recording(f"{day}/left", path=tmp_path / day / "left.avi") for day in days]
    assert rows(read_labels(tmp_path, both)) == [("monday/left", 0, 5, "A"), ("tuesday/left", 0, 5, "B")]
    assert len(read_labels(tmp_path)) == 2
    tuesday = [recording("left", path=tmp_path / "tuesday/left.avi")]
    assert rows(read_labels(tmp_path, tuesday)) == [("left", 0, 5, "B")]
    with pytest.raises(AlfSurgError, match="no row is about the videos given"):
        read_labels(tmp_path / "monday" / name, tuesday)


def test_an_overlap_between_files_names_both(save, tmp_path):
    save("video,start,end,phase\nop,0,5,A\n", "a.csv")
    save("video,start,end,phase\nop,3,9,B\n", "b.csv")
    with pytest.raises(AlfSurgError, match=r"a.csv, row 2 and .*b.csv, row 2 overlap"):
        read_labels(tmp_path)


def test_each_clip_is_labeled_whole_by_its_folder(tmp_path):
    for name, seconds in (("Prep/1.mp4", 2), ("Calot/1.mp4", 3), ("Calot/june/long.mp4", 4)):
        write_video(tmp_path / name, np.full((seconds, 32, 32, 3), 99, np.uint8), 1)
    truth = [("Calot/1", 0, 3, "Calot"), ("Prep/1", 0, 2, "Prep"), ("long", 0, 4, "Calot")]
    assert sorted(rows(read_labels(tmp_path))) == truth
    shutil.copy(tmp_path / "Prep/1.mp4", tmp_path / "loose.mp4")
    with pytest.warns(AlfSurgWarning, match="stay unlabelled: loose"):
        assert sorted(rows(read_labels(tmp_path, find_recordings(tmp_path)))) == truth


def test_a_folder_with_nothing_to_read(tmp_path):
    with pytest.raises(AlfSurgError, match="holds no label file, and no clips"):
        read_labels(tmp_path)
