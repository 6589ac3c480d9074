"""What every command shares: printing users' text as text, and progress bars."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from alf_surg.core.progress import Progress

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A progress callback that draws one bar a running task, with the time left, on standard error."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as display:
        running: dict[str, bars.TaskID] = {}

        def report(task: str, done: float, total: float) -> None:
            if task not in running:
                running[task] = display.add_task(task)
            display.update(running[task], completed=done, total=total)
            if done >= total:
                display.remove_task(running.pop(task))

        yield report
