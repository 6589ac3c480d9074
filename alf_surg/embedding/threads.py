"""Threads that each keep one core busy on their own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import torch

_SETTING = threading.Lock()


def single_threaded_pool(workers: int) -> ThreadPoolExecutor:
    """A pool in whose threads torch does not spread an operation over cores.

    A frame for each core beats all cores on each frame: nothing waits at the end of an operation, a decoder can take
    a core without stalling the others, and the arithmetic does not depend on how many cores or frames there are.
    """
    return ThreadPoolExecutor(workers, initializer=_use_one_core)


def _use_one_core() -> None:
    torch.set_flush_denormal(True)  # for this thread alone; such numbers stall some processors a hundredfold
    with _SETTING:
        usual = torch.get_num_threads()
        torch.set_num_threads(1)
        # That call also set the default for threads yet to start. Another thread can put it back and leave us at 1.
        restorer = threading.Thread(target=torch.set_num_threads, args=(usual,))
        restorer.start()
        restorer.join()
