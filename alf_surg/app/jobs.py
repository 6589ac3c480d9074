"""Long work. A job belongs to a study, so it goes on whatever becomes of the page that started it."""

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue

from alf_surg.app.messages import collected_notes
from alf_surg.core.errors import AlfSurgError


class Stopped(Exception):
    """Someone pressed Stop."""


@dataclass(eq=False)
class Job:
    """`work` is given a progress callback, and returns what to tell the user."""

    title: str
    work: Callable[[Callable[[str, float, float], None]], str]
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    task: str = "Waiting for its turn"
    share: float = 0
    message: str = ""
    notes: list[str] = field(default_factory=list)
    failed: bool = False
    stopping: bool = False
    computing: bool = False
    """Whether it holds the queue. Such a job stops at its next step; any other is let go at once."""
    over: threading.Event = field(default_factory=threading.Event)

    def run(self) -> None:
        with collected_notes() as self.notes:
            try:
                self._progress("", 0, 0)
                self._end(self.work(self._progress))
            except Stopped:
                self._end(f"{self.title}: stopped. What was finished or embedded so far is kept.")
            except AlfSurgError as error:
                self._end(str(error), failed=True)
            except Exception:
                logging.getLogger(__name__).exception("%s failed", self.title)
                self._end("Something went wrong inside alf-surg. Your labels are kept, and its log says more.", True)

    def run_aside(self) -> None:
        """For work that mostly waits, as on the network, and so must hold up no other."""
        threading.Thread(target=self.run, daemon=True).start()

    def stop(self) -> None:
        self.stopping, self.task = True, "Stopping"
        if not self.computing:
            self._end(f"{self.title}: stopped.")

    def _progress(self, task: str, done: float, total: float) -> None:
        if self.stopping:
            raise Stopped
        self.task, self.share = task, done / total if total else 0

    def _end(self, message: str, failed: bool = False) -> None:
        if not self.over.is_set():
            self.message, self.failed = message, failed
            self.over.set()


class JobQueue:
    """Runs jobs that need the processor one at a time, in order. At most `limit` may wait."""

    def __init__(self, limit: int | None = None) -> None:
        self._limit, self._waiting = limit, SimpleQueue[Job | None]()
        self._worker = threading.Thread(target=self._run, daemon=True)
        self._worker.start()

    def submit(self, job: Job) -> None:
        if self._limit and self._waiting.qsize() >= self._limit:
            raise AlfSurgError("This Space is busy with other visitors' jobs. Try again in a few minutes.")
        self._waiting.put(job)

    def close(self) -> None:
        self._waiting.put(None)
        self._worker.join(timeout=10)

    def _run(self) -> None:
        while job := self._waiting.get():
            job.computing = True
            job.run()
