import pytest

from alf_surg.study.study import Study
from tests.study.made_up import PROCEDURE, guess, recording


@pytest.fixture
def study(tmp_path):
    """Two recordings of ten minutes, each with a result: Open until 100 s, Cut until 400 s, then Close."""
    study = Study(tmp_path / "study")
    study.learn_phases(PROCEDURE)
    for case in study.add([recording(tmp_path / "a.mp4"), recording(tmp_path / "b.mp4")]):
        study.save_result(case.id, guess(100, 400), "site", ["vtt"])
    return study
