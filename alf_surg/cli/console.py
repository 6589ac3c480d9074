"""What every command shares: printing users' text as text, and progress bars."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from alf_surg.core.progress import Progress

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class ProgressLog:
    """A line as soon as a long task's pace is known, and others ever more rarely. Quick work leaves none."""

    SETTLING, PAUSE, LONG = 1.0, 5.0, 20.0
    """Seconds: in which a pace is measured, between lines at least, and from which a task is announced."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._began = self._written = clock()
        self._first_steps: dict[str, tuple[float, float]] = {}
        self._announced: set[str] = set()

    def __call__(self, task: str, done: float, total: float) -> None:
        now = self._clock()
        if done >= total:
            self._first_steps.pop(task, None)
            return
        # The first step pays for loading, so the pace is taken from its end.
        since, before = self._first_steps.setdefault(task, (now, done)) if done else (now, done)
        left = (total - done) * (now - since) / (done - before) if done > before and now - since >= self.SETTLING else 0
        is_news = left > self.LONG and task not in self._announced
        if is_news or now - self._written >= max(self.PAUSE, (now - self._began) / 10):
            err.print(f"{task}: {done / total:.0%}" + (f", about {_spoken(left)} left" if left else ""))
            self._written = now
            self._announced.update([task] if left else [])


def _spoken(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A progress callback that draws one bar a running task, with the time left, on standard error.

    Where that is a file or a pipe, it writes a line now and then.
    """
    if not err.is_terminal:
        yield ProgressLog()
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=err, transient=True) as display:
        running: dict[str, bars.TaskID] = {}

        def report(task: str, done: float, total: float) -> None:
            if task not in running:
                running[task] = display.add_task(task)
            display.update(running[task], completed=done, total=total)
            if done >= total:
                display.remove_task(running.pop(task))

        yield report
