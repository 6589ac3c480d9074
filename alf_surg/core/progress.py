"""How long work reports itself."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with a task's name, how much of it is done, and its total."""


def silent(task: str, done: float, total: float) -> None:
    """The progress callback that does nothing."""
