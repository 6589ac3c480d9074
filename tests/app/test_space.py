"""The app as a Space: its limits, its isolation, and its own files."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from huggingface_hub import SpaceCard
from playwright.sync_api import expect

from alf_surg import recognize
from alf_surg.app.server import running
from alf_surg.hub.space import SpaceSettings, front_files
from tests.hub.server import TOKEN

SPACES = Path(__file__).parents[2] / "spaces"


@pytest.fixture
def hosted(hub, adapter, tiny_backbone):
    """Run a Space whose owner is logged in, and has one public and one private adapter."""
    hub.add("org/public", adapter)
    hub.add("org/private", adapter, private=True)
    return lambda **limits: running(space=SpaceSettings(backbones=(str(tiny_backbone),), **limits))


@contextmanager
def calling(url, tmp_path):
    client = Client(url, token=False, verbose=False, analytics_enabled=False, download_files=tmp_path)
    try:
        yield lambda video, adapter: client.predict(video and handle_file(video), adapter, api_name="/recognise")
    finally:
        client.close()


def kept_files():
    """What the running app holds of its visitors."""
    folder = Path(os.environ["GRADIO_TEMP_DIR"]).parent
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
    return [path for path in files if path.relative_to(folder).parts[0] != "sample"]


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def phases(result):
    return [segment["phase"] for segment in result["segments"]]


def test_a_visitor_gets_no_path_token_or_backbone_of_the_owners(hosted, hub, adapter, sample, tmp_path):
    other = shutil.copytree(adapter, tmp_path / "other")
    config = json.loads((other / "config.json").read_text())
    (other / "config.json").write_text(json.dumps(config | {"backbone_id": "org/huge", "backbone_revision": "f" * 40}))
    hub.add("org/other", other)
    refusals = [
        (sample.unseen, "org/private", "no such repository"),
        (sample.unseen, str(adapter), "is not a Hub id"),
        (sample.unseen, "org/other", "does not load the backbone org/huge"),
        (f"{hub.url}/org/public/resolve/main/config.json", "org/public", "Addresses are not fetched"),
    ]
    (parts := tmp_path / "op.parts").write_text(str(sample.unseen))
    with hosted() as url, calling(url, tmp_path) as recognise:
        for video, name, words in [*refusals, (parts, "org/public", r"^op\.parts: not a video")]:
            with pytest.raises(AppError, match=words):
                recognise(video, name)
    assert hub.requests
    assert not any(request.token or "huge" in request.path for request in hub.requests)


@pytest.mark.parametrize(
    ("limit", "words"),
    [({"minutes": 1}, "this Space takes 1:00"), ({"frames": 100}, "embeds 100"), ({"megabytes": 0.01}, "exceeds")],
)
def test_limits(hosted, sample, tmp_path, limit, words):
    with hosted(**limit) as url, calling(url, tmp_path) as recognise:
        with pytest.raises((AppError, ValueError), match=words):
            recognise(sample.unseen, "org/public")
        assert not kept_files()


def test_an_idle_visitors_embeddings_are_deleted(hosted, sample, tmp_path):
    with hosted(idle_minutes=0.1) as url, calling(url, tmp_path) as recognise:
        recognise(sample.unseen, "org/public")
        assert any("embeddings" in path.parts for path in kept_files())
        eventually(lambda: not kept_files())


def test_visitors_are_kept_apart_and_leave_nothing(hosted, hub, arrive, sample):
    with hosted() as url:
        first, second = arrive(url, "Teach"), arrive(url, "Teach")
        expect(first.page.get_by_text("Do not upload identifiable video")).to_be_visible()
        expect(first.desk.get_by_label("Or a file or folder here")).to_have_count(0)
        first.upload(*sorted(sample.videos.iterdir())[:1])
        source = first.desk.locator("video").get_attribute("src")
        first.upload(sample.labels, box=1)
        first.sees(".wanted", "Every phase has an example.")
        first.press("Fit")
        first.unfold("Share on the Hub")
        first.type("Repository", "org/taught")
        first.press("Push")
        first.sees("[role=alert]", "needs a token of your own")
        assert not hub.requests
        first.type("Token", TOKEN)
        first.press("Push")
        first.sees("[role=status]", "Pushed privately")

        second.press("Fit")
        second.sees("[role=alert]", "needs examples")
        assert "operation1" not in second.page.content()
        upload = next(path for path in kept_files() if path.parent.parent.name == "uploads")
        assert httpx2.get(f"{url}gradio_api/file={upload}").status_code == 403
        assert httpx2.get(url + source, headers={"Range": "bytes=0-9"}).status_code == 206

        first.page.close()
        eventually(lambda: not kept_files())
        assert httpx2.get(url + source).status_code == 404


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
