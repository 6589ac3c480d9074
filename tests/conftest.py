"""Fixtures that tests of several folders share."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The suite never touches the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALF_SURG_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ALF_SURG_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real operations, labels and predictions that `ALF_SURG_DATA` names."""
    if "ALF_SURG_DATA" not in os.environ:
        pytest.skip("ALF_SURG_DATA is not set")
    return Path(os.environ["ALF_SURG_DATA"])


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `alf-surg` with the given words in this process."""
    from alf_surg.cli.main import main

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["alf-surg", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The synthetic operations."""
    from alf_surg.video.sample import render_sample

    return render_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """The folder of a small vision-language model with random weights."""
    from alf_surg.backbones.untrained import save_untrained

    return save_untrained(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def adapter(tmp_path_factory, sample, tiny_backbone):
    """The folder of an adapter fitted on the synthetic operations with default settings."""
    from alf_surg import fit

    folder = tmp_path_factory.mktemp("adapter")
    fit(sample.videos, labels=sample.labels, procedure=sample.procedure, backbone=tiny_backbone).save_pretrained(folder)
    return folder
