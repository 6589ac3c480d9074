"""The manual's steps for a machine that is never online, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import constants

from alf_surg import fit, recognize
from alf_surg.core.pin import DEFAULT_BACKBONE

MANUAL = Path(__file__).parents[2] / "docs/backbones.md"


def steps():
    section = MANUAL.read_text().split("## A machine that is never online")[1]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[:2]


def move_to(home, monkeypatch):
    """From here on, this process and its children are on the machine whose home folder is `home`."""
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("ALF_SURG_CACHE", str(home / "embeddings"))
    monkeypatch.setenv("ALF_SURG_HOME", str(home / "data"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / ".cache/huggingface/hub"))


def shell(commands):
    plain = {name: value for name, value in os.environ.items() if name not in ("HF_HOME", "HF_HUB_CACHE")}
    plain |= {"PATH": f"{Path(sys.executable).parent}:{plain['PATH']}", "XDG_CACHE_HOME": f"{plain['HOME']}/.cache"}
    subprocess.run(
        ["sh", "-ec", commands], cwd=plain["HOME"], env=plain | {"HF_HUB_DISABLE_UPDATE_CHECK": "1"}, check=True
    )


def test_a_packed_backbone_fits_and_predicts_without_asking_the_hub(hub, tiny_backbone, sample, tmp_path, monkeypatch):
    def fit_here():
        return fit(sample.videos, sample.labels, procedure=sample.procedure, fps=0.25, steps=1, estimate=False)

    commit = hub.add(DEFAULT_BACKBONE, tiny_backbone)
    pack, unpack = steps()

    move_to(tmp_path / "connected", monkeypatch)
    shell(pack)
    theirs = fit_here()
    expected = recognize(theirs, sample.unseen)

    move_to(tmp_path / "isolated", monkeypatch)
    shutil.move(tmp_path / "connected/backbone.tar", tmp_path / "isolated")
    shutil.rmtree(tmp_path / "connected")
    hub.requests.clear()
    shell(unpack)
    ours = fit_here()

    assert (ours.config.pin.id, ours.config.pin.revision) == (DEFAULT_BACKBONE, commit)
    assert recognize(theirs, sample.unseen) == recognize(ours, sample.unseen) == expected
    assert not hub.requests
