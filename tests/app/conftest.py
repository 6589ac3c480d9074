import pytest
from playwright.sync_api import expect

from tests.browser import browser  # noqa: F401
from tests.hub.server import hub  # noqa: F401

PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(autouse=True)
def rendered_once(monkeypatch, sample):
    """Every app's built-in sample is the one that the suite has already rendered."""
    monkeypatch.setattr("alf_surg.app.built_in.render_sample", lambda folder: sample)


class Person:
    """Someone in front of one tab of the app."""

    def __init__(self, page, tab):
        self.page = page
        self.go_to(tab)

    def go_to(self, tab):
        self.page.get_by_role("tab", name=tab).click()
        self.desk = self.page.locator(f"#{tab.lower()}")
        self.desk.locator(".welcome, .player").wait_for()

    def press(self, name):
        self.desk.get_by_role("button", name=name, exact=True).click()

    def unfold(self, name):
        self.desk.locator(".label-wrap", has_text=name).click()

    def type(self, label, text):
        self.desk.get_by_label(label).fill(str(text))

    def enter(self, label, text):
        self.type(label, text)
        self.page.keyboard.press("Enter")

    def upload(self, *files, box=0):
        self.desk.locator("input[type=file]").nth(box).set_input_files(files)

    def download(self, name):
        with self.page.expect_download() as download:
            self.desk.get_by_role("link", name=name, exact=True).click()
        return download.value

    def wind_to(self, seconds):
        self.desk.locator("video").evaluate("(video, seconds) => video.currentTime = seconds", seconds)

    def sees(self, selector, text):
        expect(self.desk.locator(selector)).to_contain_text(text)


@pytest.fixture
def arrive(browser):  # noqa: F811
    """Open the app as a new person. Afterwards, check that no page broke or asked another host for anything."""
    contexts, faults = [], []

    def open_app(url, tab="Recognise"):
        contexts.append(context := browser.new_context(viewport={"width": 1366, "height": 768}))
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or faults.append(request.url)
        )
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(url)
        return Person(page, tab)

    yield open_app
    for context in contexts:
        context.close()
    assert not faults
