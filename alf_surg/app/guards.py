"""Doors that Gradio leaves open and the app does not need."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

import gradio as gr
from gradio_client.utils import is_http_url_like
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# Gradio's file routes would hand out uploads, and fetch any address for whoever asks.
CLOSED = ("/gradio_api/file", "/gradio_api/proxy", "/gradio_api/deep_link", "/gradio_api/process_recording")
ONLY_THIS_SERVER = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


class Guard:
    """Closes the file routes. Run locally, it also turns other sites away, and forbids the page any outside request."""

    def __init__(self, app: ASGIApp, local: bool) -> None:
        self.app, self.local = app, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if self.local and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = ONLY_THIS_SERVER
            await send(message)

        if scope["type"] == "http" and self._refuses(scope):
            await PlainTextResponse("Forbidden", 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send_with_policy)

    def _refuses(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = f"//{headers.get('host', '')}"
        foreign = any(urlsplit(address).hostname not in LOOPBACK for address in (host, headers.get("origin", host)))
        return any(route in scope["path"] for route in CLOSED) or (self.local and foreign)


def upload_box(kind: type[gr.File] | type[gr.UploadButton], **options: Any) -> Any:
    """A file input that takes uploads alone. Given an address, Gradio would download it, whatever its size."""
    box = kind(**options)
    move: Callable[[Any], Awaitable[str | None]] = box.async_move_resource_to_block_cache

    async def refuse_addresses(url_or_file_path: Any) -> str | None:
        if is_http_url_like(url_or_file_path):
            raise gr.Error("Upload the file itself. Addresses are not fetched.", print_exception=False)
        return await move(url_or_file_path)

    box.async_move_resource_to_block_cache = refuse_addresses  # type: ignore[method-assign]
    return box
