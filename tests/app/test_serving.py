"""Who is served: the owner alone on their machine, and strangers within limits as a Space."""

import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from alf_surg import recognize
from alf_surg.app.server import running
from alf_surg.app.workspace import Workspaces
from alf_surg.hub.space import SpaceSettings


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


def kept_videos():
    """What the running app holds of its visitors' recordings."""
    folder = Path(os.environ["GRADIO_TEMP_DIR"]).parent
    return [path for path in folder.rglob("*") if path.suffix == ".mp4" or path.name == "embeddings"]


def test_nothing_is_served_without_the_secret(cli, sample, adapter, tiny_backbone, tmp_path):
    with running(study=tmp_path / "study", backbone=str(tiny_backbone)) as url:
        address, api = urlsplit(url), f"app/{'0' * 32}/study/"
        (video,) = httpx2.post(url + api + "recordings", json={"path": str(sample.unseen)}).json()["added"]
        routes = ["", "config", "gradio_api/info", "app/static/main.js", f"{api}recordings/{video}/video"]
        assert address.hostname == "127.0.0.1"
        assert {httpx2.get(url + route).status_code for route in routes} == {200}
        for base in (f"http://{address.netloc}/", f"{url[:-2]}x/"):
            assert {httpx2.get(base + route).status_code for route in [*routes, "gradio_api/startup-events"]} == {401}
        assert httpx2.get(f"{url}gradio_api/file={sample.unseen}").status_code == 403
        assert httpx2.get(url, headers={"Host": "other.test"}).status_code == 403
        assert httpx2.get(f"{url}config", headers={"Origin": "https://other.test"}).status_code == 403
        assert not httpx2.get(f"{url}config").json()["analytics_enabled"]

        with calling(url, tmp_path) as call:
            expected = [(row.start, row.phase) for row in recognize(adapter, sample.unseen)]
            assert [(row["start"], row["phase"]) for row in call(sample.unseen, str(adapter))["segments"]] == expected
            assert call(None, "")["video"] == "operation4"
        status, _, err = cli("app", "--port", address.port)
        assert (status, "is in use" in err) == (2, True)


def test_a_wrong_adapter_is_refused_at_the_start(cli, tmp_path):
    status, _, err = cli("app", tmp_path)
    assert (status, "not an adapter" in err) == (2, True)


def test_a_visitor_gets_no_path_token_or_backbone_of_the_owners(hosted, hub, adapter, sample, tmp_path):
    other = shutil.copytree(adapter, tmp_path / "other")
    config = json.loads((other / "config.json").read_text())
    config["feature_spec"] |= {"backbone": "org/huge", "revision": "f" * 40}
    (other / "config.json").write_text(json.dumps(config))
    hub.add("org/other", other)
    (parts := tmp_path / "op.parts").write_text(str(sample.unseen))
    refusals = [
        (sample.unseen, "org/private", "no such repository"),
        (sample.unseen, str(adapter), "is not a Hub id"),
        (sample.unseen, "org/other", "does not load the backbone org/huge"),
        (f"{hub.url}/org/public/resolve/main/video.mp4", "org/public", "Addresses are not fetched"),
        (parts, "org/public", r"^op\.parts: not a video"),
    ]
    with hosted() as url, calling(url, tmp_path) as call:
        for video, name, words in refusals:
            with pytest.raises(AppError, match=words):
                call(video, name)
        api = f"{url}app/{'0' * 32}/study/"
        listing = httpx2.post(f"{api}upload?name=op.parts&batch=1", content=parts.read_bytes()).json()["upload"]
        for source in ({"path": str(sample.unseen)}, {"uploads": [listing]}, {"uploads": [str(sample.unseen)]}):
            assert httpx2.post(f"{api}recordings", json=source).status_code == 400
    assert hub.requests
    assert not any(request.token or "huge" in request.path or "mp4" in request.path for request in hub.requests)


@pytest.mark.parametrize(
    ("limit", "words"),
    [({"minutes": 1}, "this Space takes 1:00"), ({"frames": 100}, "embeds 100"), ({"megabytes": 0.01}, "exceeds")],
)
def test_limits(hosted, sample, tmp_path, limit, words):
    with hosted(**limit) as url, calling(url, tmp_path) as call:
        with pytest.raises((AppError, ValueError), match=words):
            call(sample.unseen, "org/public")
        if "megabytes" in limit:
            upload = f"{url}app/{'0' * 32}/study/upload?name=a.mp4&batch=1"
            assert "0.01 MB a file" in httpx2.post(upload, content=sample.unseen.read_bytes()).json()["error"]
        assert not kept_videos()


def test_a_visitors_work_lasts_while_they_are_there_and_no_longer(hosted, arrive, sample, monkeypatch):
    sweeps = []
    monkeypatch.setattr(
        Workspaces, "discard_idle", lambda self, _, real=Workspaces.discard_idle: sweeps.append((real, self))
    )
    with hosted(idle_minutes=0.01, recordings=1) as url:
        person, stranger = arrive(url), arrive(url)
        expect(person("#limits")).to_contain_text("Do not upload identifiable video")
        expect(person.page.get_by_label("Path")).to_be_hidden()
        person.choose("org/public")
        person.upload(sample.unseen)
        person.hears("Added 1")
        person.upload(sample.videos / "operation1.mp4")
        person.hears("keeps 1 recordings a visitor")
        person.press("Recognise")
        person.hears("Recognised operation4")
        stranger.page.reload()
        expect(stranger("#welcome")).to_be_visible()

        # Watching is no idleness, and nor is a moment without a connection.
        (discard_idle, workspaces), since = sweeps[0], time.monotonic()
        person.page.context.set_offline(True)
        expect(person("#offline")).to_be_visible()
        person.page.context.set_offline(False)
        expect(person("#offline")).to_have_count(0)
        discard_idle(workspaces, time.monotonic() - since)
        person.keys("1", "ArrowRight", "1")
        person.hears("Labelled Exposure")
        assert len(kept_videos()) == 2

        person.page.context.set_offline(True)
        expect(person("#offline")).to_be_visible()
        discard_idle(workspaces, 0)
        assert not kept_videos()
        person.page.context.set_offline(False)
        person.hears("You were away too long, and your files were deleted")
