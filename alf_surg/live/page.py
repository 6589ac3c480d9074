"""A page that shows the current moment from across a room. It holds no picture and no name."""

import json
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

from alf_surg.core.errors import AlfSurgError


@contextmanager
def serving(state: Callable[[], Mapping[str, Any]], port: int = 0) -> Iterator[str]:
    """Serve the page to this machine alone, and give its address. Nobody who was not told that can guess it."""
    root, page = f"/{secrets.token_urlsafe(9)}/", files(__package__).joinpath("page.html").read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path not in (root, f"{root}state"):
                return self.send_error(404)
            kind, body = (
                ("text/html", page) if self.path == root else ("application/json", json.dumps(state()).encode())
            )
            self.send_response(200)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise AlfSurgError(f"The page cannot be served on port {port}: {error.strerror}. Choose another.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{root}"
        finally:
            server.shutdown()
