"""The app as a Space: its own files."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from huggingface_hub import SpaceCard

from alf_surg import recognize
from alf_surg.hub.space import SpaceSettings, front_files
from tests.app.test_serving import calling

SPACES = Path(__file__).parents[2] / "spaces"


def phases(result):
    return [segment["phase"] for segment in result["segments"]]


def test_the_assembled_space_runs_on_its_own_files(cli, hub, adapter, sample, tiny_backbone, tmp_path):
    hub.add("org/site", adapter)
    space = tmp_path / "space"
    assert cli("space", "--out", space, "--backbone", tiny_backbone).status == 0
    (scratch := tmp_path / "tmp").mkdir()
    # -S skips the .pth file of the editable install, so the only alf_surg to be found is the Space's.
    environment = os.environ | {"PYTHONPATH": sysconfig.get_path("purelib"), "TMPDIR": str(scratch)}
    command = [sys.executable, "-S", "-u", "app.py"]
    with subprocess.Popen(command, cwd=space, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            with calling(server.stdout.readline().strip(), tmp_path) as recognise:
                result = recognise(sample.unseen, "org/site")
        finally:
            server.terminate()
    assert phases(result) == [segment.phase for segment in recognize(adapter, sample.unseen)]
    assert (server.returncode, list(scratch.glob("alf-surg-*"))) == (0, [])


def test_one_command_uploads_the_space(cli, hub, tiny_backbone):
    status, _, err = cli("space", "org/phases", "--backbone", tiny_backbone)
    assert (status, "cannot read this machine's files" in err, hub.requests) == (2, True, [])
    assert cli("space", "org/phases", "--adapter", "org/site").status == 0
    repo = hub.repos["spaces/org/phases"]
    repo.commit(repo.files | {"alf_surg/removed/since.py": b""})
    assert cli("space", "org/phases", "--adapter", "org/site").status == 0

    tracked = subprocess.check_output(["git", "ls-files", "alf_surg"], cwd=SPACES.parent, text=True).splitlines()
    assert repo.private
    assert set(tracked) <= set(repo.files)
    assert not any(name.endswith((".pyc", "since.py")) for name in repo.files)
    assert json.loads(repo.files["settings.json"])["adapters"] == ["org/site"]
    card = SpaceCard(repo.files["README.md"].decode()).data
    assert f"gradio=={card.sdk_version}" in repo.files["requirements.txt"].decode().split()


def test_the_spaces_folder_is_what_the_command_writes():
    for name, text in front_files(SpaceSettings()).items():
        ours, kept = (re.sub(r"(==|sdk_version: ).*", "", each) for each in (text, (SPACES / name).read_text()))
        assert ours == kept, f"Copy {name} from `alf-surg space --out DIR`."
