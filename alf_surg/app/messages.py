"""The library's warnings and errors, delivered to whoever caused them and put in the page's words."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from typing import Any

from alf_surg.core.errors import AlfSurgWarning
from alf_surg.hub.errors import LOG_IN
from alf_surg.labels.options import LabelOptions

LABEL_OPTIONS = {each.name: each.name.replace("_", " ").capitalize() for each in fields(LabelOptions)}
"""The import form's fields, each with its caption."""

_ON_THE_PAGE = {
    **{f"--{name.replace('_', '-')}": f"“{caption}”" for name, caption in LABEL_OPTIONS.items()},
    "--procedure": "phases under “Edit phases”",
    "--by": "“Compare by”",
    "--backbone": "“Backbone” under “Settings”",
    "--public (private=False)": "“Public”",
    "add it as an alias": "add it as an alias under “Edit phases”",
    "`alf-surg check` lists them by recording.": "",
    LOG_IN: "To push, paste a token that may write into “Token”.",
}
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def for_the_page(message: str) -> str:
    """A message that names the page's fields where it named the command line's options."""
    return re.sub("|".join(map(re.escape, _ON_THE_PAGE)), lambda found: _ON_THE_PAGE[found[0]], message).strip()


@contextmanager
def routed_warnings() -> Iterator[None]:
    """Hold for the server's life. `catch_warnings` is process-wide, so a request cannot use it for itself."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", AlfSurgWarning)
        show = warnings.showwarning

        def route(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if (notes := _notes.get()) is None or not issubclass(category, AlfSurgWarning):
                show(message, category, *place, **more)
            elif str(message) not in notes:
                notes.append(str(message))

        warnings.showwarning = route
        yield


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """The warnings raised inside the block, on this thread."""
    notes: list[str] = []
    before = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(before)
