"""The app as a Space: its own files."""

import io
import json
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from huggingface_hub import SpaceCard

from alf_surg import recognize
from alf_surg.hub.space import SpaceSettings, front_files
from tests.app.test_serving import calling

SPACES = Path(__file__).parents[2] / "spaces"


def phases(result):
    return [segment["phase"] for segment in result["segments"]]


@pytest.fixture
def start(cli, hub, adapter, sample, tiny_backbone, tmp_path):
    """Assemble a Space in `tmp_path / "space"`. The function that is returned runs it, and checks its answer."""
    hub.add("org/site", adapter)
    space = tmp_path / "space"
    assert cli("space", "--out", space, "--backbone", tiny_backbone).status == 0
    (scratch := tmp_path / "tmp").mkdir()

    def run(*python, path=""):
        environment = os.environ | {"PYTHONPATH": path, "TMPDIR": str(scratch)}
        with subprocess.Popen(
            [*python, "-u", "app.py"], cwd=space, env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                with calling(server.stdout.readline().strip(), tmp_path) as call:
                    result = call(sample.unseen, "org/site")
            finally:
                server.terminate()
        assert phases(result) == [segment.phase for segment in recognize(adapter, sample.unseen)]
        assert (server.returncode, list(scratch.glob("alf-surg-*"))) == (0, [])

    return run


def test_the_assembled_space_runs_on_its_own_files(start):
    # -S skips the .pth file of the editable install, so the only alf_surg to be found is the Space's.
    start(sys.executable, "-S", path=sysconfig.get_path("purelib"))


@pytest.mark.skipif("ALF_SURG_INSTALL_TEST" not in os.environ, reason="ALF_SURG_INSTALL_TEST is not set")
def test_it_installs_as_spaces_installs_it(start, tmp_path):
    card = SpaceCard.load(tmp_path / "space/README.md").data
    subprocess.run([f"python{card.python_version}", "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    beside = [f"gradio[oauth,mcp]=={card.sdk_version}", "spaces"]
    subprocess.run([*install, "-r", tmp_path / "space/requirements.txt", *beside], check=True)
    start(python)
    subprocess.run([*install, "--no-index", *tmp_path.glob("space/*.whl")], check=True)
    subprocess.run([python.with_name("alf-surg"), "--version"], env={}, check=True)


def test_one_command_uploads_the_space(cli, hub, tiny_backbone):
    status, _, err = cli("space", "org/phases", "--backbone", tiny_backbone)
    assert (status, "cannot read this machine's files" in err, hub.requests) == (2, True, [])
    assert cli("space", "org/phases", "--adapter", "org/site").status == 0
    repo = hub.repos["spaces/org/phases"]
    repo.commit(repo.files | {"alf_surg/removed/since.py": b""})
    assert cli("space", "org/phases", "--adapter", "org/site").status == 0

    tracked = subprocess.check_output(["git", "ls-files", "alf_surg"], cwd=SPACES.parent, text=True).splitlines()
    assert repo.private
    (wheel,) = (name for name in repo.files if name.endswith(".whl"))
    packed = ZipFile(io.BytesIO(repo.files[wheel])).namelist()
    assert set(repo.files) == {wheel, *front_files(SpaceSettings())}
    assert set(tracked) <= set(packed) and not any(name.endswith(".pyc") for name in packed)
    assert json.loads(repo.files["settings.json"])["adapters"] == ["org/site"]


def test_the_spaces_folder_is_what_the_command_writes():
    written = front_files(SpaceSettings())
    assert "==" not in written.pop("requirements.txt")
    declared = tomllib.loads((SPACES.parent / "pyproject.toml").read_text())["project"]["dependencies"]
    assert (SPACES / "requirements.txt").read_text().split() == declared, "Copy the dependencies from pyproject.toml."
    for name, text in written.items():
        ours, kept = (re.sub(r"sdk_version: .*", "", each) for each in (text, (SPACES / name).read_text()))
        assert ours == kept, f"Copy {name} from `alf-surg space --out DIR`."
