"""Running several seeds side by side, so that each gives the same again, and reporting their spread."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

DATA = Path(os.environ["ALF_SURG_DATA"])
SEEDS = (0, 1, 2)
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # so that asking for a GPU does not forbid forking


def side_by_side(work: Callable[..., Any], jobs: Iterable[tuple]) -> list[Any]:
    """Each job in a fresh process on one core. Without deterministic algorithms, a GPU's sums have no fixed order."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.set_num_threads(1)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0)), maxtasksperchild=1) as pool:
        return pool.starmap(work, jobs, chunksize=1)


def print_row(name: str, by_seed: Sequence[Sequence[float]]) -> None:
    """Each column as its mean over the seeds, with their range."""
    cells = [f"{column.mean():.1f} ({column.min():.1f}-{column.max():.1f})" for column in np.transpose(by_seed)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
