"""App actions: the server's work from a click to the redrawn HTML. The browser's own time is not in them."""

import html
import inspect
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
from gradio_client import Client, handle_file
from starlette.applications import Starlette
from starlette.testclient import TestClient

from alf_surg.app import recognise, teaching
from alf_surg.app.draft import Draft
from alf_surg.app.host import Local
from alf_surg.app.routes import address, routes
from alf_surg.app.server import build, running
from alf_surg.app.visit import Visit, Visits
from alf_surg.labels.write import EXPORTS
from benchmarks.width.inputs import Inputs
from benchmarks.width.sizes import ARCHIVE, LONG, MANY_MARKS, SHORT, Size
from benchmarks.width.table import Row, Work


class App:
    """The app's own handlers and routes. Each input has a visit of its own, so a row builds on those above it."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, folder, backbone = inputs, inputs.out().parent, str(inputs.backbone)
        self.visits = Visits(folder, lambda: Draft(backbone))
        handlers = [each.fn for each in build(Local(folder, backbone=backbone), self.visits).fns.values() if each.fn]
        self.handlers = {inspect.getclosurevars(each).nonlocals.get("action"): each for each in handlers}
        self.client = TestClient(Starlette(routes=routes(self.visits)))

    def visit(self, size: object) -> Visit:
        return self.visits.get(str(size))

    def press(self, action: Callable[..., object], size: object, *values: object, **click: object) -> None:
        request, event = SimpleNamespace(cookies={}, session_hash=str(size)), gr.EventData(None, click)
        status = str(next(iter(self.handlers[action](request, event, lambda *_, **__: None, *values).values())))
        if 'role="alert"' in status:
            raise RuntimeError(html.unescape(re.sub("<.*?>", "", status)).strip())

    def row(self, name: str, action: Callable[..., object], values: Callable[[Size], list], large: Size | None) -> Row:
        return Row(name, lambda size: partial(self.press, action, size, *values(size)), SHORT, large)

    def fetching(self, *addresses: str) -> Work:
        return lambda: [self.client.get(each).raise_for_status() for each in addresses]

    def download(self, *kinds: str) -> Callable[[Size], Work]:
        return lambda size: self.fetching(*(f"visit/{self.visit(size).secret}/download/{kind}" for kind in kinds))

    def uploaded(self, file: Path) -> str:
        """A file as Gradio hands it over, once the browser has sent it."""
        os.link(file, upload := self.inputs.out().with_name(file.name))
        return str(upload)


def rows(inputs: Inputs) -> Iterator[Row]:
    app = App(inputs)
    for section in (_recognise, _label, _teach, _samples, _endpoint):
        yield from section(app)


def _recognise(app: App) -> Iterator[Row]:
    site, adapter = app.inputs.site, lambda size: str(app.inputs.adapter(size.phases))

    def frame(size: Size) -> Work:
        visit = app.visit(size)
        return app.fetching(f"{address(visit, visit.recording)}/{size.seconds * 0.9}")

    yield app.row("Recognise: upload", recognise.upload, lambda size: [app.uploaded(site(size).video)], LONG)
    yield app.row("Recognise: open a path", recognise.open_path, lambda size: [str(site(size).video)], LONG)
    yield Row("Recognise: show a frame", frame, SHORT, LONG)
    yield app.row("Recognise: online", recognise.run, lambda size: [adapter(size), True], LONG)
    yield app.row("Recognise", recognise.run, lambda size: [adapter(size), False], LONG)
    yield Row("Recognise: download all four exports", app.download(*EXPORTS), SHORT, LONG)
    yield Row("Recognise: download the report", app.download("report"), SHORT, LONG)
    yield Row("Recognise: find shared adapters", lambda _: partial(app.press, recognise.find_shared, SHORT), "")


def _label(app: App) -> Iterator[Row]:
    site = app.inputs.site

    def videos(size: Size) -> list:
        return [[app.uploaded(video) for video in sorted(site(size).videos.iterdir())]]

    def phases(size: Size) -> list:
        return ["\n".join(size.procedure.names), True]

    def labels(size: Size) -> list:
        return [app.uploaded(site(size).labels), 0, "", ""]

    def click(do: str, size: Size) -> Work:
        stretch = {"start": 1, "end": 9, "phase": size.procedure.names[0]}
        return partial(app.press, teaching.edit, size, do=do, video=size.names[0], **stretch)

    yield app.row("Teach: upload recordings", teaching.upload, videos, ARCHIVE)
    for large in (LONG, MANY_MARKS):
        yield app.row("Teach: open a path", teaching.open_path, lambda size: [str(site(size).videos)], large)
    yield app.row("Teach: type the phases", teaching.type_phases, phases, MANY_MARKS)
    for large in (LONG, MANY_MARKS, ARCHIVE):
        yield app.row("Teach: upload labels", teaching.upload_labels, labels, large)
    for large in (MANY_MARKS, ARCHIVE):
        yield Row("Teach: mark a stretch", partial(click, "mark"), SHORT, large)
    yield Row("Teach: remove a stretch", partial(click, "remove"), SHORT, MANY_MARKS)
    yield Row("Teach: show a recording", partial(click, "show"), SHORT, ARCHIVE)
    yield Row("Teach: download the labels", app.download("labels"), SHORT, MANY_MARKS)


def _teach(app: App) -> Iterator[Row]:
    def settings(_: Size) -> list:
        return [str(app.inputs.backbone), 1.0, ""]

    def confirm(size: Size) -> Work:
        guess = app.visit(size).draft.results[size.names[0]].segments[-1]
        stretch = {"start": guess.start, "end": guess.end, "phase": guess.phase}
        return partial(app.press, teaching.edit, size, do="confirm", video=size.names[0], **stretch)

    yield app.row("Teach: fit, until the timeline", teaching.fit_draft, settings, LONG)
    yield Row("Teach: confirm or correct a segment", confirm, SHORT, LONG)
    yield app.row("Teach: refit, until the timeline", teaching.fit_draft, settings, LONG)
    yield app.row("Teach: the rest of the fit", teaching.finish, lambda _: [], LONG)
    yield app.row("Teach: work out a timeline", teaching.review, lambda _: [], LONG)
    yield Row("Teach: download the adapter", app.download("adapter"), SHORT, LONG)
    yield app.row("Teach: push", teaching.push, lambda size: [f"tester/taught-{size.phases}", False, ""], LONG)
    yield app.row("Teach: start over", teaching.start_over, lambda _: [], ARCHIVE)


def _samples(app: App) -> Iterator[Row]:
    yield Row("Try the sample", lambda name: partial(app.press, recognise.run_sample, name), "cold")
    yield Row("Teach on the sample", lambda name: partial(app.press, teaching.use_sample, name), "")
    yield app.row("Teach: choose a procedure", teaching.choose_procedure, lambda _: ["gastric-bypass"], None)


def _endpoint(app: App) -> Iterator[Row]:
    def call(size: Size) -> Work:
        video, adapter = handle_file(app.inputs.site(size).video), str(app.inputs.adapter(size.phases))
        return partial(client.predict, video, adapter, False, api_name="/recognise")

    with running() as url:
        client = Client(url, verbose=False, analytics_enabled=False)
        yield Row("`/recognise` from `gradio_client`, with the upload", call, SHORT, LONG)
        client.close()
