"""Making the runs that are still missing, alone or shared among the processes of `accelerate launch`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from accelerate.utils import gather_object

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.embedding.sharing import my_share, process_place
from alf_surg.evaluation.bench import Bench
from alf_surg.evaluation.cores import on_every_core
from alf_surg.evaluation.grid import Run
from alf_surg.evaluation.outcomes import Outcome, file_name, load_outcome, save_outcome
from alf_surg.evaluation.task import Sight

Item = TypeVar("Item")


def complete(runs: Sequence[Run], bench: Bench, out: Path) -> dict[Run, Outcome]:
    """Every run's outcome, in every process. Runs with one setup are made once, and each is saved as it ends."""
    names = {run: file_name(bench.setup(run)) for run in runs}
    distinct = {name: run for run, name in names.items()}
    outcomes = dict(_from_all((name, found) for name in distinct if (found := load_outcome(out / name))))
    missing = [run for name, run in distinct.items() if name not in outcomes]
    _from_all(_embed(missing, bench))
    _embed_texts(missing, bench)

    # Like runs stand side by side, so dealing them out in turn shares the work evenly.
    rank, count = process_place()
    outcomes |= _from_all(_carry_out(missing[rank::count], bench, out))
    if rank == 0:  # another machine may have a disk of its own
        for name, run in distinct.items():
            if not (out / name).exists():
                save_outcome(out / name, bench.setup(run), outcomes[name])
    return {run: outcomes[name] for run, name in names.items()}


def _embed(runs: Iterable[Run], bench: Bench) -> Iterable[str]:
    """Fill the cache with this process's share of the recordings, so that no two embed the same one later."""
    needed: dict[tuple[str, float], dict[Recording, None]] = {}
    for run in runs:
        if run.cell.method.sight is Sight.FROZEN:
            fold, fps = bench.fold(run), bench.studies[run.cell.study].fps
            splits = fold.splits if run.cell.method.takes_shots else ("test",)
            recordings = (recording for split in splits for recording in fold.recordings_of(split))
            needed.setdefault((run.cell.backbone, fps), {}).update(dict.fromkeys(recordings))
    for (backbone, fps), all_recordings in needed.items():
        for recording in my_share(list(all_recordings)):
            bench.embed(backbone, fps, recording)
            yield recording.name


def _embed_texts(runs: Iterable[Run], bench: Bench) -> None:
    """Fill the cache with the texts too, or each worker would load a text tower of its own."""
    cells = (run.cell for run in runs if run.cell.method.sight is Sight.FROZEN)
    for study, backbone in dict.fromkeys((cell.study, cell.backbone) for cell in cells):
        if (embedder := bench.embedder(backbone)).has_text:
            phases = bench.studies[study].folds[0].procedure.phases
            embedder.embed_texts([text for phase in phases for text in (phase.text, *phase.actions)])


def _carry_out(runs: Sequence[Run], bench: Bench, out: Path) -> Iterable[tuple[str, Outcome]]:
    def make(run: Run) -> tuple[str, Outcome]:
        setup = bench.setup(run)
        if not (outcome := load_outcome(out / file_name(setup))):  # another command may have made it meanwhile
            outcome = bench.carry_out(run)
            save_outcome(out / file_name(setup), setup, outcome)
        return file_name(setup), outcome

    bench.progress("Runs", 0, len(runs))
    for done, made in enumerate(on_every_core(make, runs, bench), start=1):
        bench.progress("Runs", done, len(runs))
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
