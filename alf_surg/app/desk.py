"""Connects a tab's controls to plain functions of a visit, and shows what comes of them."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from alf_surg.app.host import Host
from alf_surg.app.marks import by_person, uncovered
from alf_surg.app.notes import collected_notes
from alf_surg.app.routes import address, is_one_file
from alf_surg.app.visit import Visit, Visits
from alf_surg.core.errors import AlfSurgError
from alf_surg.report.html import environment

COOKIE = "alf-surg-visit"
Updates = dict[Any, Any]
"""New values or settings, by Gradio component."""

_TEMPLATES = environment(Path(__file__).with_name("templates"))
_TEMPLATES.globals |= {"address": address, "is_one_file": is_one_file, "by_person": by_person, "uncovered": uncovered}


class Stopped(Exception):
    """The visitor pressed Stop, or left."""


@dataclass(frozen=True)
class Job:
    """One request of one visitor."""

    host: Host
    visit: Visit
    bar: Callable[..., Any]
    event: gr.EventData

    def progress(self, task: str, done: float, total: float) -> None:
        if self.visit.stop.is_set() or self.visit.closed:
            raise Stopped
        self.visit.touch()
        self.bar(done / total if total else 0, desc=task)


@dataclass(frozen=True)
class Desk:
    """One tab. An action takes a `Job` and its inputs' values, and may return a message; then `draw` redraws."""

    host: Host
    visits: Visits
    status: gr.HTML
    outputs: Sequence[Any]
    draw: Callable[[Visit], Updates]

    def on(
        self,
        event: Callable[..., Any],
        action: Callable[..., str | None],
        inputs: Sequence[Any] = (),
        *,
        slow: bool = False,
        unseen: bool = False,
        sets: Sequence[tuple[Any, Callable[[Visit], Any]]] = (),
    ) -> Any:
        """Slow actions share one queue and show progress, unless `unseen`. `sets` then fills in controls."""

        def handle(request: gr.Request, data: gr.EventData, bar: Any = gr.Progress(), *values: Any) -> Updates:  # noqa: B008
            visit = self.visits.get(visit_key(self.host, request))
            status = _attempt(Job(self.host, visit, bar, data), action, values, slow)
            with visit.editing:
                visit.tidy()
                said = {self.status: status} if status or not unseen else {}
                return said | self.draw(visit) | {control: fill(visit) for control, fill in sets}

        return event(
            handle,
            inputs=list(inputs),
            outputs=[self.status, *self.outputs, *(control for control, _ in sets)],
            queue=slow,
            concurrency_id="slow",
            trigger_mode="once" if slow and not unseen else "multiple",
            show_progress="full" if slow and not unseen else "hidden",
            show_progress_on=self.status,
            api_visibility="private",
        )

    def stop_on(self, event: Callable[..., Any]) -> None:
        def stop(request: gr.Request) -> None:
            self.visits.get(visit_key(self.host, request)).stop.set()

        event(stop, queue=False, show_progress="hidden", api_visibility="private")


def visit_key(host: Host, request: gr.Request) -> str:
    """Locally a cookie lets work outlive a reload. In a Space, a visit ends with its page."""
    return (host.space is None and dict(request.cookies).get(COOKIE)) or str(request.session_hash)


def render(template: str, **fields: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(fields)


def panel(value: str = "", js_on_load: str | None = None, **options: Any) -> gr.HTML:
    """A place for the app's own HTML."""
    return gr.HTML(value, apply_default_css=False, js_on_load=js_on_load, **options)


def _attempt(job: Job, action: Callable[..., str | None], values: Sequence[Any], slow: bool) -> str:
    """Run an action, and return what to tell the visitor. An empty control reaches it as empty text."""
    done = error = None
    with collected_notes() as notes, nullcontext() if slow else job.visit.editing:
        try:
            done = action(job, *("" if value is None else value for value in values))
        except AlfSurgError as mistake:
            error = job.visit.without_paths(str(mistake))
        except Stopped:
            done = "Stopped. What was embedded so far is kept."
        except Exception:
            logging.getLogger(__name__).exception("%s failed", action.__name__)
            error = "Something went wrong inside alf-surg. Your labels are kept, and the server's log has the details."
    if slow:
        job.visit.stop.clear()  # only now, so that a job can be stopped while it waits in the queue
    shown = [job.visit.without_paths(note) for note in dict.fromkeys(notes)]
    return render("status", done=done, error=error, notes=shown) if done or error or shown else ""
