"""The test suite's stand-ins for the Hub and for a language model, so that nothing leaves this machine."""

import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.hub import server
from tests.paper.atoms import test_atoms


@contextmanager
def isolated(scratch: Path) -> Iterator[server.Hub]:
    """Give this process and its children an empty cache, home and Hub of their own."""
    fixture = contextmanager(inspect.unwrap(server.hub))
    with pytest.MonkeyPatch.context() as patch, fixture(patch, SimpleNamespace(mktemp=scratch.joinpath)) as hub:
        patch.setenv("ALF_SURG_CACHE", str(scratch / "cache"))
        patch.setenv("ALF_SURG_HOME", str(scratch / "home"))
        yield hub


@contextmanager
def chat_endpoint() -> Iterator[str]:
    """The address of a language model that answers at once."""
    with HTTPServer(("127.0.0.1", 0), test_atoms.Handler) as chat:
        chat.requests, chat.answers = [], [test_atoms.GOOD]
        threading.Thread(target=chat.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{chat.server_port}/v1"
        chat.shutdown()
