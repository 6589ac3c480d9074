"""Threads that each keep one core busy on their own."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_SETTING = threading.Lock()
_libraries = cache(ThreadpoolController)


def single_threaded_pool(workers: int) -> ThreadPoolExecutor:
    """A pool in whose threads torch does not spread an operation over cores.

    A frame for each core beats all cores on each frame: nothing waits at the end of an operation, a decoder can take
    a core without stalling the others, and the arithmetic does not depend on how many cores or frames there are.
    """
    return ThreadPoolExecutor(workers, initializer=_start_worker)


@contextmanager
def on_one_core() -> Iterator[None]:
    """For work made of many small torch or NumPy operations, which gains little from more cores.

    Spread over all of them, each operation waits for the slowest: one other busy program made a fit 20 times slower.
    """
    usual = _use_one_core()
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        with _SETTING:
            torch.set_num_threads(usual)


def _start_worker() -> None:
    torch.set_flush_denormal(True)  # for this thread alone; such numbers stall some processors a hundredfold
    _use_one_core()


def _use_one_core() -> int:
    """Hold torch to one core in this thread alone. Returns how many it had."""
    with _SETTING:
        usual = torch.get_num_threads()
        torch.set_num_threads(1)
        # That call also set the default for threads yet to start. Another thread can put it back and leave us at 1.
        restorer = threading.Thread(target=torch.set_num_threads, args=(usual,))
        restorer.start()
        restorer.join()
    return usual
