"""Making the runs that are still missing: a run a core, and shared among the processes of `accelerate launch`."""

import multiprocessing
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

import torch
from accelerate.utils import gather_object
from threadpoolctl import threadpool_limits

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.embedding.sharing import my_share, process_place
from alf_surg.evaluation.benchmark import Benchmark
from alf_surg.evaluation.evaluator import Evaluator, Outcome, file_name, load_outcome
from alf_surg.evaluation.experiments import Run
from alf_surg.evaluation.task import Encoder
from alf_surg.training.workers import in_workers

MOST_WORKERS = 16
"""Each needs memory of its own."""

Item = TypeVar("Item")


def complete(runs: Sequence[Run], evaluator: Evaluator, out: Path) -> dict[Run, Outcome]:
    """Every run's outcome, in every process. Runs with one setup are made once, and each is saved as it ends."""
    names = {run: file_name(evaluator.setup(run)) for run in runs}
    distinct = {name: run for run, name in names.items()}
    outcomes = dict(_from_all((name, found) for name in distinct if (found := load_outcome(out / name))))
    missing = [run for name, run in distinct.items() if name not in outcomes]
    _from_all(_embed(missing, evaluator))

    # Like runs stand side by side, so dealing them out in turn shares the work evenly.
    rank, count = process_place()
    outcomes |= _from_all(_make(missing[rank::count], evaluator, out))
    for name, outcome in outcomes.items():
        if rank == 0 and not (out / name).exists():  # another machine may have a disk of its own
            outcome.save(out)
    return {run: outcomes[name] for run, name in names.items()}


def _embed(runs: Iterable[Run], evaluator: Evaluator) -> Iterator[str]:
    """Cache the texts and this process's share of the recordings, or each worker would embed them again."""
    needed: dict[tuple[Benchmark, str, str], dict[Recording, None]] = {}
    for run in (run for run in runs if run.condition.learner.encoder is Encoder.FROZEN):
        (benchmark, backbone, *_), learner = run.condition, run.condition.learner
        splits = run.corpus.splits if learner.takes_shots else ("test",)
        recordings = (recording for split in splits for recording in run.corpus.recordings_of(split))
        needed.setdefault((benchmark, backbone, learner.method), {}).update(dict.fromkeys(recordings))
    for (benchmark, backbone, method), all_recordings in needed.items():
        for recording in my_share(list(all_recordings)):
            evaluator.embed(backbone, method, benchmark.fps, recording)
            yield recording.name
        if (embedder := evaluator.embedder(backbone)).has_text:
            phases = benchmark.folds[0].procedure.phases
            embedder.embed_texts([text for phase in phases for text in (phase.text, *phase.actions)])


def _make(runs: Sequence[Run], evaluator: Evaluator, out: Path) -> Iterator[tuple[str, Outcome]]:
    """Runs that train an encoder come last, each on all cores. Threads barely speed the others up."""
    heavy = [run for run in runs if run.condition.learner.encoder is Encoder.TRAINED]
    light = [run for run in runs if run.condition.learner.encoder is not Encoder.TRAINED]

    def make(run: Run) -> tuple[str, Outcome]:
        name = file_name(evaluator.setup(run))
        if not (outcome := load_outcome(out / name)):  # another command may have made it meanwhile
            (outcome := evaluator.fit_and_predict(run)).save(out)
        return name, outcome

    def start_worker(_number: int) -> None:
        threadpool_limits(1)
        evaluator.after_fork()

    options = {"multiprocessing_context": "fork", "worker_init_fn": start_worker, "in_order": False}
    forked = in_workers(lambda number: make(light[number]), range(len(light)), min(_workers(), len(light)), **options)
    evaluator.progress("Runs", 0, len(runs))
    for done, made in enumerate(chain(forked, map(make, heavy)), start=1):
        evaluator.progress("Runs", done, len(runs))
        yield made


def _from_all(work: Iterable[Item]) -> list[Item]:
    """Do this process's work, and wait for everyone's. A mistake that stops one process stops them all."""
    try:
        done: list[Item | AlfSurgError] = list(work)
    except AlfSurgError as error:
        done = [error]
    items = gather_object(done) if process_place()[1] > 1 else done
    for item in items:
        if isinstance(item, AlfSurgError):
            raise item
    return items  # type: ignore[return-value]


def _workers() -> int:
    """Workers are forked, to start at once and share the embeddings. That is safe on Linux alone, and without a GPU."""
    cores = torch.get_num_threads()
    can_fork = sys.platform == "linux" and not torch.accelerator.is_available()
    one_of_several = process_place()[1] > 1 or multiprocessing.current_process().daemon  # as in a caller's own pool
    return min(cores, MOST_WORKERS) if can_fork and cores > 1 and not one_of_several else 0
