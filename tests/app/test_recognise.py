"""Recognise, in Chromium."""

import re
from urllib.parse import urlsplit

import av
import httpx2
import pytest
from playwright.sync_api import expect

from alf_surg import read_frames, recognize
from alf_surg.app.server import running
from alf_surg.labels.read import read_labels


def rows(timeline):
    return [(round(segment.start, 2), round(segment.end, 2), segment.phase) for segment in timeline]


@pytest.fixture(scope="module")
def expected(adapter, sample):
    return recognize(adapter, sample.unseen)


def test_one_click_shows_the_sample_and_another_seeks(arrive, sample):
    with running() as url:
        person = arrive(url)
        person.press("Try the sample")
        person.desk.locator(".segment[title^=Clipping]").click()
        truth = read_labels(sample.truth)[sample.unseen.stem].segments[2]
        person.page.wait_for_function("document.querySelector('video').readyState >= 2")
        assert person.desk.locator("video").evaluate("video => video.currentTime") == pytest.approx(truth.start, abs=6)


def test_an_upload_and_a_hub_adapter_give_every_export(arrive, hub, adapter, sample, expected, tmp_path):
    hub.add("org/site", adapter, private=True)
    with running() as url:
        person = arrive(url)
        person.press("Recognise")
        person.sees("[role=alert]", "Add a recording first.")
        (notes := tmp_path / "notes.mp4").write_text("not a video")
        person.upload(notes)
        expect(person.desk.get_by_role("alert")).to_have_text(re.compile(r"^notes\.mp4: not a video"))

        person.upload(sample.unseen)
        person.desk.locator("video").wait_for()
        person.enter("Adapter", "org/missing")
        person.press("Recognise")
        person.sees("[role=alert]", "org/missing: no such repository")
        person.press("Find shared adapters")
        person.sees("[role=status]", "found on the Hub: 1")
        person.desk.get_by_role("combobox").fill("")
        person.page.get_by_role("option", name="org/site").click()
        person.press("Recognise")

        for name in ("CSV", "WebVTT", "ELAN", "Label Studio"):
            download = person.download(name)
            download.save_as(path := tmp_path / download.suggested_filename)
            assert rows(read_labels(path)[sample.unseen.stem]) == rows(expected)
        assert "Time in each phase" in person.download("Report").path().read_text()


def test_a_file_that_the_browser_cannot_play_opens_where_it_lies(arrive, adapter, sample, tmp_path):
    name = "<img src=x onerror=alert(1)> {{7}} ${x}"
    with av.open(path := tmp_path / f"{name}.avi", "w") as file:
        stream = file.add_stream("mjpeg", 1, width=160, height=120, pix_fmt="yuvj420p")
        for _, picture in read_frames(sample.unseen):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        file.mux(stream.encode())
    with running(str(adapter)) as url:
        person = arrive(url)
        person.enter("Or a file on this machine", f'"{path}"')
        expect(person.desk.locator(".fallback")).to_be_visible()
        person.press("Recognise")
        expect(person.desk.locator(".timed h2")).to_have_text(name)
        (last := person.desk.locator(".segment").last).click()
        frame = f"img[src$='/{float(last.get_attribute('data-seek')):.2f}']"
        expect(person.desk.locator(frame)).to_have_js_property("naturalWidth", 160)


def test_only_this_machine_is_served(cli):
    with running() as url:
        port = urlsplit(url).port
        assert urlsplit(url).hostname == "127.0.0.1"
        assert not httpx2.get(f"{url}config").json()["analytics_enabled"]
        assert httpx2.get(url, headers={"Host": "other.test"}).status_code == 403
        assert httpx2.get(f"{url}config", headers={"Origin": "https://other.test"}).status_code == 403
        assert httpx2.get(f"{url}visit/guess/download/labels").status_code == 404
        status, _, err = cli("app", "--port", port)
        assert (status, "is in use" in err) == (2, True)


def test_a_wrong_adapter_is_refused_at_the_start(cli, tmp_path):
    status, _, err = cli("app", tmp_path)
    assert (status, "not an adapter" in err) == (2, True)
