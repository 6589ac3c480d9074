"""A run for each core. A run on cached embeddings is thousands of small operations, which threads barely speed up."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

from alf_surg.embedding.sharing import process_place
from alf_surg.evaluation.bench import Bench
from alf_surg.evaluation.grid import Run
from alf_surg.evaluation.task import Sight
from alf_surg.training.workers import in_workers

MOST_WORKERS = 16
"""Each needs memory of its own."""

Made = TypeVar("Made")


def on_every_core(make: Callable[[Run], Made], runs: Sequence[Run], bench: Bench) -> Iterator[Made]:
    """Yield `make(run)` as each run ends. Those that train an encoder come last, one at a time on all cores."""
    light = [run for run in runs if run.cell.method.sight is not Sight.TRAINED]

    def start_worker(_number: int) -> None:
        threadpool_limits(1)
        bench.after_fork()

    options = {"multiprocessing_context": "fork", "worker_init_fn": start_worker, "in_order": False}
    workers = min(_workers(), len(light))
    yield from in_workers(lambda number: make(light[number]), range(len(light)), workers, **options)
    yield from (make(run) for run in runs if run.cell.method.sight is Sight.TRAINED)


def _workers() -> int:
    """Workers are forked, to start at once and share the embeddings. That is safe on Linux alone, and without a GPU."""
    cores = torch.get_num_threads()
    can_fork = sys.platform == "linux" and not torch.accelerator.is_available()
    one_of_several = process_place()[1] > 1 or multiprocessing.current_process().daemon  # as in a caller's own pool
    return min(cores, MOST_WORKERS) if can_fork and cores > 1 and not one_of_several else 0
