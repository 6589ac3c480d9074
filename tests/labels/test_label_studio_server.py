"""The manual's steps, against the real Label Studio. Opt in with ALF_SURG_LABEL_STUDIO, the path of its command."""

import os
import re
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import numpy as np
import pytest

from alf_surg.core.timeline import Segment, Timeline
from alf_surg.labels.read import read_labels
from alf_surg.labels.write import export
from alf_surg.video.find import find_recording
from alf_surg.video.write import write_video

COMMAND = os.environ.get("ALF_SURG_LABEL_STUDIO")
MANUAL = (Path(__file__).parents[2] / "docs/labels.md").read_text(encoding="utf-8")
QUIET = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}

pytestmark = pytest.mark.skipif(not COMMAND, reason="ALF_SURG_LABEL_STUDIO is not set")


@pytest.fixture
def server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (start,) = re.findall(r"(LABEL_STUDIO_.*) label-studio start", MANUAL)
    variables = dict(word.replace("$PWD", str(tmp_path)).split("=") for word in start.split())
    account = "--username a@example.org --password for-this-test --user-token trial-run --enable-legacy-api-token"
    command = [COMMAND, "start", *f"--no-browser --internal-host 127.0.0.1 --port {port} {account}".split()]
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), **QUIET, **variables}
    client = httpx2.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": "Token trial-run"}, timeout=120
    )
    with subprocess.Popen(command, env=environment) as process:
        try:
            while process.poll() is None:
                with suppress(httpx2.ConnectError):
                    client.get("/health")
                    break
                time.sleep(1)
            yield client
        finally:
            process.terminate()


def test_a_result_is_served_corrected_and_read_back(server, tmp_path):
    def post(path, **body):
        return server.post(path, **body).raise_for_status().json()

    video = tmp_path / "videos/Müller 1 & 2.mp4"
    write_video(video, np.zeros((100, 32, 32, 3), np.uint8), 5)
    recording = find_recording(video)
    result = Timeline(recording.name, (Segment(0, 8, "Preparation", 0.9), Segment(10, 20, "ClippingCutting", 0.6)))

    config = re.search(r"<View>.*</View>", MANUAL, re.DOTALL)[0]
    project = post("/api/projects", json={"title": "phases", "label_config": config})["id"]
    post("/api/storages/localfiles", json={"project": project, "path": str(video.parent)})
    upload = ("result.json", export(result, "label-studio", recording).encode())
    post(f"/api/projects/{project}/import", files={"file": upload})
    task = server.get("/api/tasks/1").json()
    assert server.get(task["data"]["video"]).content == video.read_bytes()

    regions = [{**region, "origin": "prediction"} for region in task["predictions"][0]["result"]]
    regions[1]["value"]["ranges"][0]["start"] -= 25  # a drag changes nothing else
    post("/api/tasks/1/annotations", json={"result": regions})
    for kind in ("JSON", "JSON_MIN"):
        (saved := tmp_path / "export.json").write_bytes(
            server.get(f"/api/projects/{project}/export", params={"exportType": kind}).content
        )
        found = read_labels(saved, [recording])[recording.name]
        assert found.segments == (result.segments[0], Segment(9, 20, "ClippingCutting"))
