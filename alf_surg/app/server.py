"""Building the app, and serving it from a temporary folder that goes when it stops."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from alf_surg.app.desk import panel, render
from alf_surg.app.draft import Draft
from alf_surg.app.guards import Guard
from alf_surg.app.host import Host, Hosted, Local
from alf_surg.app.look import STATIC, styles, theme
from alf_surg.app.notes import routed_warnings
from alf_surg.app.recognise import add_endpoint, add_recognise_tab
from alf_surg.app.routes import routes
from alf_surg.app.teach import add_teach_tab
from alf_surg.app.visit import Visits
from alf_surg.core.errors import AlfSurgError
from alf_surg.hub.space import SpaceSettings

SWEEP_SECONDS = 30


def serve(
    adapter: str | None = None,
    *,
    port: int | None = None,
    backbone: str | None = None,
    space: SpaceSettings | None = None,
    announce: Callable[[str], None] = print,
) -> None:
    """Run the app until it is interrupted or terminated, and then delete its files."""
    with suppress(KeyboardInterrupt), running(adapter, port=port, backbone=backbone, space=space) as url:
        for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
            signal.signal(getattr(signal, name), signal.default_int_handler)
        announce(url)
        while not threading.Event().wait(1):  # a wait without a timeout ignores Ctrl+C on Windows
            pass


@contextmanager
def running(
    adapter: str | None = None,
    *,
    port: int | None = None,
    backbone: str | None = None,
    space: SpaceSettings | None = None,
) -> Iterator[str]:
    """Run the app for the length of the block, and yield its address. With `space`, it is fit for strangers."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="alf-surg-", ignore_cleanup_errors=True)))
        stack.enter_context(_uploading_to(folder / "uploads"))
        stack.enter_context(routed_warnings())
        host = Hosted(folder, space) if space else Local(folder, adapter, backbone)
        visits = Visits(folder, lambda: Draft(host.backbones[0]))
        blocks = build(host, visits)
        stack.callback(blocks.close, verbose=False)
        stack.callback(visits.close_idle, 0)
        if space:
            stack.enter_context(_sweeping(visits, space.idle_minutes * 60))
        yield _launch(blocks, visits, space, port)


def build(host: Host, visits: Visits) -> gr.Blocks:
    space = host.space
    forgetting = (SWEEP_SECONDS, max(1, round(space.idle_minutes * 60))) if space else None
    with gr.Blocks(title="alf-surg", analytics_enabled=False, delete_cache=forgetting, fill_width=True) as blocks:
        panel(render("header", space=space))
        with gr.Tab("Recognise") as tab:
            add_recognise_tab(host, visits, blocks, tab)
        with gr.Tab("Teach"):
            add_teach_tab(host, visits, blocks)
        add_endpoint(host, visits)

        def leave(request: gr.Request) -> None:
            visits.close(str(request.session_hash))

        blocks.unload(leave)
    return blocks.queue(max_size=space.queue if space else None, api_open=False)


def _launch(blocks: gr.Blocks, visits: Visits, space: SpaceSettings | None, port: int | None) -> str:
    try:
        _, url, _ = blocks.launch(
            server_name=None if space else "127.0.0.1",  # a Space's own environment names the address
            server_port=port,
            max_file_size=round(space.megabytes * 10**6) if space else None,
            app_kwargs={"routes": routes(visits), "middleware": [Middleware(Guard, local=space is None)]},
            theme=theme(),
            css=styles(),
            head=f"<script>{(STATIC / 'app.js').read_text(encoding='utf-8')}</script>",
            favicon_path=STATIC / "icon.svg",
            footer_links=[],
            share=False,
            run_history=False,
            enable_monitoring=False,
            mcp_server=False,
            ssr_mode=False,
            pwa=False,
            num_workers=0,
            inline=False,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise AlfSurgError(f"Port {port or 7860} cannot be opened, or is in use. Name another with --port.") from error
    return url


@contextmanager
def _uploading_to(folder: Path) -> Iterator[None]:
    folder.mkdir()
    before = os.environ.pop("GRADIO_TEMP_DIR", None)
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    try:
        yield
    finally:
        del os.environ["GRADIO_TEMP_DIR"]
        os.environ.update({"GRADIO_TEMP_DIR": before} if before else {})


@contextmanager
def _sweeping(visits: Visits, idle_seconds: float) -> Iterator[None]:
    over = threading.Event()

    def sweep() -> None:
        while not over.wait(min(SWEEP_SECONDS, idle_seconds)):
            visits.close_idle(idle_seconds)

    threading.Thread(target=sweep, daemon=True).start()
    try:
        yield
    finally:
        over.set()
