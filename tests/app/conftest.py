import re
import threading

import pytest
from playwright.sync_api import expect

from alf_surg import Procedure
from alf_surg.app import learning
from alf_surg.app.host import Local
from alf_surg.app.messages import routed_warnings
from alf_surg.app.server import running
from alf_surg.study.study import Study
from alf_surg.video.find import find_recordings
from tests.browser import browser  # noqa: F401
from tests.hub.server import hub  # noqa: F401

PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(autouse=True)
def rendered_once(monkeypatch, sample):
    """Every app's built-in sample is the one that the suite has already rendered."""
    monkeypatch.setattr("alf_surg.app.demo.render_sample", lambda folder: sample)


@pytest.fixture(scope="module")
def server(tiny_backbone):
    with running(backbone=str(tiny_backbone)) as url:
        yield url


@pytest.fixture
def empty(server, monkeypatch, tmp_path):
    """A new study, which the module's one server shows for the length of a test."""
    monkeypatch.setattr(Local, "folder", lambda _, visitor, sample: tmp_path / ("sample" if sample else "study"))
    with routed_warnings():  # pytest has put back the handler that the server replaced
        yield Study(tmp_path / "study")


@pytest.fixture
def study(empty, sample):
    """The same, with the four synthetic operations and their phases."""
    empty.learn_phases(Procedure.load(sample.procedure))
    empty.add(find_recordings([sample.videos, sample.unseen]))
    return empty


@pytest.fixture
def held(monkeypatch):
    """Fits and recognitions report progress and go no further, until this event is set."""
    released = threading.Event()

    def holding(work):
        def wait_first(*given, progress, **options):
            while not released.wait(0.02):
                progress("Embedding", 1, 2)
            return work(*given, progress=progress, **options)

        return wait_first

    for name in ("fit", "recognize"):
        monkeypatch.setattr(learning, name, holding(getattr(learning, name)))
    yield released
    released.set()


class Person:
    """Someone in front of one tab of the app."""

    def __init__(self, page):
        self.page = page

    def __call__(self, selector):
        return self.page.locator(selector).filter(visible=True)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, label, text):
        self.page.get_by_label(label, exact=True).filter(visible=True).fill(str(text))

    def hears(self, words):
        expect(self("dialog .message, body:not(:has(dialog[open])) #message")).to_contain_text(re.compile(words))

    def sees(self, selector, text):
        expect(self(selector)).to_have_text(text)

    def open(self, name):
        self.page.get_by_role("link", name="Study").first.click()
        self(".name").get_by_text(name, exact=True).click()
        self.sees("#label h2 bdi", name)

    def choose(self, adapter):
        self.press("Choose")
        self.type("Adapter", adapter)
        self.keys("Enter")
        self.hears("The adapter is now")

    def import_labels(self, file):
        self.press("Import labels")
        self.page.get_by_label("Label file", exact=True).set_input_files(file)
        self.press("Import")

    def upload(self, *files):
        self.page.get_by_label("Upload recordings").set_input_files(files)

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name=name, exact=True).click()
        return download.value

    def spot(self, share, lane):
        box = self(f".lane.{lane}").bounding_box()
        return box["x"] + share * box["width"], box["y"] + box["height"] / 2

    def drag(self, start, end, lane):
        """From one share of the visible timeline to another."""
        self.page.mouse.move(*self.spot(start, lane))
        self.page.mouse.down()
        self.page.mouse.move(*self.spot(end, lane))
        self.page.mouse.up()


@pytest.fixture
def arrive(browser):  # noqa: F811
    """Open the app in a new browser, or in a new tab `beside` someone. No page may break or ask another host."""
    contexts, faults = [], []

    def open_app(url, beside=None):
        context = beside.page.context if beside else browser.new_context(viewport={"width": 1280, "height": 800})
        contexts.append(context)
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.goto(url)
        page.wait_for_selector("nav [aria-current]")
        return Person(page)

    yield open_app
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def person(arrive, server, study):
    return arrive(server)


@pytest.fixture
def labels(empty):
    """What is on disk of a recording's labels, to the second."""
    return lambda name: [(round(row.start), round(row.end), row.phase) for row in Study(empty.folder).case(name).labels]
