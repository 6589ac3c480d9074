"""Who gets in, and which of Gradio's routes they find there."""

import re
import secrets
import threading
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# The page's routes and those that `gradio_client` needs. Gradio's others hand out uploads and fetch addresses.
OPEN = re.compile(r"/|/app/.*|/config|/gradio_api/(info|upload|cancel|reset|(queue|heartbeat|call)/.*)/?")
STARTUP = "/gradio_api/startup-events"
HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
ONLY_THIS_SERVER = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"


class Guard:
    """With a `secret`, serves the app under `/<secret>/` and nothing elsewhere.

    The secret is in the path because a cookie would also go to any other account's server on this machine, and
    because `gradio_client` drops a query. Until `ready` is set, only Gradio's call to itself gets through.
    """

    def __init__(self, app: ASGIApp, secret: str, ready: threading.Event) -> None:
        self.app, self.ready, self.prefix = app, ready, f"/{secret}" if secret else ""
        self.policy = ONLY_THIS_SERVER + "; frame-ancestors 'self'" * bool(secret)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS | {"Content-Security-Policy": self.policy})
            await send(message)

        if scope["type"] == "lifespan" or (scope["path"] == STARTUP and not self.ready.is_set()):
            await self.app(scope, receive, send)
        else:
            await (self._refusal(scope) or self.app)(dict(scope, root_path=self.prefix), receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        given, route = scope["path"][: len(self.prefix)], scope["path"][len(self.prefix) :]
        if not (self.ready.is_set() and secrets.compare_digest(given.encode(), self.prefix.encode())):
            return PlainTextResponse("Open the whole address that `alf-surg app` printed when it started.", 401)
        if not route:
            return RedirectResponse(f"{self.prefix}/")
        headers = Headers(scope=scope)
        host = f"//{headers.get('host', '')}"
        foreign = any(urlsplit(address).hostname not in LOOPBACK for address in (host, headers.get("origin", host)))
        return PlainTextResponse("Forbidden", 403) if (self.prefix and foreign) or not OPEN.fullmatch(route) else None
