"""Warnings, delivered to the visitor whose request raised them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from alf_surg.core.errors import AlfSurgWarning

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def routed_warnings() -> Iterator[None]:
    """Hold for the server's life. `catch_warnings` is process-wide, so a request cannot use it for itself."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", AlfSurgWarning)
        show = warnings.showwarning

        def route(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if (notes := _notes.get()) is not None and issubclass(category, AlfSurgWarning):
                notes.append(str(message))
            else:
                show(message, category, *place, **more)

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
