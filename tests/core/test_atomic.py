import errno

import pytest

from alf_surg import AlfSurgError
from alf_surg.core.atomic import atomic_path


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (target := tmp_path / "result.csv").write_text("old")
    with pytest.raises(AlfSurgError, match=r"result\.csv.*No space left"), atomic_path(target) as draft:
        draft.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_leaves_the_users_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with atomic_path(tmp_path) as draft:
        draft.mkdir()
        (draft / "config.json").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"notes.txt": "mine", "config.json": "new"}
