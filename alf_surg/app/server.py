"""The app as a Gradio server: our own page and routes, beside Gradio's API for `gradio_client`."""

import os
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import gradio as gr
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from alf_surg.app import comparing, editing, learning, reviewing, transfers, views
from alf_surg.app.endpoint import add_endpoint, fetch_no_address
from alf_surg.app.guard import Guard
from alf_surg.app.host import Hosted, Local
from alf_surg.app.messages import LABEL_OPTIONS, routed_warnings
from alf_surg.app.workspace import Workspaces
from alf_surg.core.errors import AlfSurgError
from alf_surg.hub.space import SpaceSettings

STATIC = Path(__file__).with_name("static")
CHORE_SECONDS = 30


def serve(
    adapter: str | None = None,
    *,
    study: Path | None = None,
    port: int | None = None,
    backbone: str | None = None,
    space: SpaceSettings | None = None,
    announce: Callable[[str], None] = print,
) -> None:
    """Run the app until it is interrupted or terminated."""
    with suppress(KeyboardInterrupt), running(adapter, study=study, port=port, backbone=backbone, space=space) as url:
        for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
            signal.signal(getattr(signal, name), signal.default_int_handler)
        announce(url)
        while not threading.Event().wait(1):  # a wait without a timeout ignores Ctrl+C on Windows
            pass


@contextmanager
def running(
    adapter: str | None = None,
    *,
    study: Path | None = None,
    port: int | None = None,
    backbone: str | None = None,
    space: SpaceSettings | None = None,
) -> Iterator[str]:
    """Run the app for the length of the block, and yield its address. With `space`, it is fit for strangers."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="alf-surg-", ignore_cleanup_errors=True))
        uploads = Path(scratch, "uploads").resolve()
        stack.enter_context(patch.dict(os.environ, GRADIO_TEMP_DIR=str(uploads), GRADIO_ANALYTICS_ENABLED="False"))
        stack.enter_context(routed_warnings())
        workspaces = Workspaces(Hosted(uploads.parent, space) if space else Local(study, adapter, backbone))
        stack.callback(workspaces.close)
        if space:
            idle = space.idle_minutes * 60
            stack.enter_context(_every(min(CHORE_SECONDS, idle), lambda: _sweep(workspaces, uploads, idle)))
        else:
            workspaces.get().begin(adapter, backbone)
            stack.enter_context(_every(CHORE_SECONDS, workspaces.write_pages))
        secret, ready = "" if space else secrets.token_hex(24), threading.Event()
        server = build(workspaces)
        server.add_middleware(Guard, secret=secret, ready=ready)
        add_endpoint(server, workspaces.host, uploads)
        url = _launch(server, space, port)
        stack.callback(server.get_blocks().close, verbose=False)
        fetch_no_address(server.get_blocks())
        ready.set()
        yield url + f"{secret}/" * bool(secret)


def build(workspaces: Workspaces) -> gr.Server:
    server = gr.Server(title="alf-surg", openapi_url=None)
    server.state.workspaces = workspaces
    server.get("/")(lambda: FileResponse(STATIC / "page.html"))
    server.mount("/app/static", StaticFiles(directory=STATIC))
    for module in (views, editing, learning, reviewing, comparing, transfers):
        server.include_router(module.router, prefix="/app/{visitor}/{study}")

    @server.exception_handler(AlfSurgError)
    def refuse(request: Request, error: AlfSurgError) -> JSONResponse:
        workspace = getattr(request.state, "workspace", None)
        return JSONResponse({"error": workspace.plain(str(error)) if workspace else str(error)}, 400)

    @server.exception_handler(RequestValidationError)
    def refuse_field(request: Request, error: RequestValidationError) -> JSONResponse:
        (*_, field), cause = error.errors()[0]["loc"], error.errors()[0]["msg"]
        return JSONResponse({"error": f"“{LABEL_OPTIONS.get(field, field)}”: {cause}."}, 422)

    return server


def _launch(server: gr.Server, space: SpaceSettings | None, port: int | None) -> str:
    try:
        with patch.dict(os.environ, no_proxy="*"):  # Gradio calls itself as it starts, which no proxy can pass on
            _, url, _ = server.launch(
                server_name=None if space else "127.0.0.1",  # a Space's own environment names the address
                server_port=port,
                max_file_size=round(space.megabytes * 10**6) if space else None,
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
def _every(seconds: float, chore: Callable[[], None]) -> Iterator[None]:
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(seconds):
            chore()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _sweep(workspaces: Workspaces, uploads: Path, idle_seconds: float) -> None:
    """Delete the files of a Space's visitors once they have been away for so long."""
    workspaces.discard_idle(idle_seconds)
    for file in uploads.glob("*/*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > idle_seconds:
                file.unlink()
