"""Making the runs that are still missing: a run a core, and shared among the processes of `accelerate launch`.

Each has one file, named by a hash of its setup, so that only the very same run is reused.
"""

import hashlib
import json
import multiprocessing
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate.utils import gather_object
from threadpoolctl import threadpool_limits

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.embedding.sharing import my_share, process_place
from alf_surg.evaluation.evaluator import Evaluator, Outcome
from alf_surg.evaluation.experiments import Run
from alf_surg.evaluation.task import Encoder
from alf_surg.training.workers import in_workers

FORMAT_VERSION = 1
MOST_WORKERS = 16
"""Each needs memory of its own."""

Item = TypeVar("Item")


def file_name(setup: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps([FORMAT_VERSION, setup], sort_keys=True).encode()).hexdigest()
    return f"runs/{setup['method']['recipe']}-{digest[:16]}.json"


def save_outcome(path: Path, setup: Mapping[str, Any], outcome: Outcome) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, "setup": setup, **outcome._asdict()}))


def load_outcome(path: Path) -> Outcome | None:
    """None if the run has not been made, or its file is damaged."""
    try:
        saved = json.loads(path.read_bytes())
        return Outcome(saved["predictions"], saved["cpu_seconds"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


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
    if rank == 0:  # another machine may have a disk of its own
        for name, run in distinct.items():
            if not (out / name).exists():
                save_outcome(out / name, evaluator.setup(run), outcomes[name])
    return {run: outcomes[name] for run, name in names.items()}


def _embed(runs: Iterable[Run], evaluator: Evaluator) -> Iterable[str]:
    """Cache the texts and this process's share of the recordings, or each worker would embed them again."""
    needed: dict[tuple[str, str, str], dict[Recording, None]] = {}
    for run in (run for run in runs if run.condition.learner.encoder is Encoder.FROZEN):
        (title, backbone, *_), learner, fold = run.condition, run.condition.learner, evaluator.fold(run)
        splits = fold.splits if learner.takes_shots else ("test",)
        recordings = (recording for split in splits for recording in fold.recordings_of(split))
        needed.setdefault((title, backbone, learner.method), {}).update(dict.fromkeys(recordings))
    for (title, backbone, method), all_recordings in needed.items():
        benchmark = evaluator.benchmarks[title]
        for recording in my_share(list(all_recordings)):
            evaluator.embed(backbone, method, benchmark.fps, recording)
            yield recording.name
        if (embedder := evaluator.embedder(backbone)).has_text:
            phases = benchmark.folds[0].procedure.phases
            embedder.embed_texts([text for phase in phases for text in (phase.text, *phase.actions)])


def _make(runs: Sequence[Run], evaluator: Evaluator, out: Path) -> Iterable[tuple[str, Outcome]]:
    def make(run: Run) -> tuple[str, Outcome]:
        setup = evaluator.setup(run)
        if not (outcome := load_outcome(out / file_name(setup))):  # another command may have made it meanwhile
            outcome = evaluator.fit_and_predict(run)
            save_outcome(out / file_name(setup), setup, outcome)
        return file_name(setup), outcome

    evaluator.progress("Runs", 0, len(runs))
    for done, made in enumerate(_on_every_core(make, runs, evaluator), start=1):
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


def _on_every_core(make: Callable[[Run], Item], runs: Sequence[Run], evaluator: Evaluator) -> Iterator[Item]:
    """Yield `make(run)` as each run ends. Those that train an encoder come last, one at a time on all cores.

    The others are thousands of small operations, which threads barely speed up.
    """
    light = [run for run in runs if run.condition.learner.encoder is not Encoder.TRAINED]

    def start_worker(_number: int) -> None:
        threadpool_limits(1)
        evaluator.after_fork()

    options = {"multiprocessing_context": "fork", "worker_init_fn": start_worker, "in_order": False}
    workers = min(_workers(), len(light))
    yield from in_workers(lambda number: make(light[number]), range(len(light)), workers, **options)
    yield from (make(run) for run in runs if run.condition.learner.encoder is Encoder.TRAINED)


def _workers() -> int:
    """Workers are forked, to start at once and share the embeddings. That is safe on Linux alone, and without a GPU."""
    cores = torch.get_num_threads()
    can_fork = sys.platform == "linux" and not torch.accelerator.is_available()
    one_of_several = process_place()[1] > 1 or multiprocessing.current_process().daemon  # as in a caller's own pool
    return min(cores, MOST_WORKERS) if can_fork and cores > 1 and not one_of_several else 0
