"""`evaluate`: a grid of experiments, or the paper's own, to tables and figures."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.corpora.corpus import Corpus
from alf_surg.embedding.sharing import join_processes, process_place
from alf_surg.evaluation.bench import Bench
from alf_surg.evaluation.figures import FIGURES, Sitting
from alf_surg.evaluation.grid import RESNET, Budget, Cell, Experiment, Run, cells_of, runs_of
from alf_surg.evaluation.methods import METHODS
from alf_surg.evaluation.outcomes import Outcome
from alf_surg.evaluation.presets import PRESETS
from alf_surg.evaluation.results import Result, result_of
from alf_surg.evaluation.runner import complete
from alf_surg.evaluation.studies import open_study
from alf_surg.evaluation.tables import Table, tabulate, to_latex, to_markdown, to_records
from alf_surg.video.frames import check_fps

OWN_GRID = {"results": Experiment("Results", ("zero-shot", "paper", "workflow"))}

Source = str | os.PathLike[str] | Corpus


class Report(NamedTuple):
    """One experiment's results."""

    results: list[Result]
    tables: list[Table]


def evaluate(
    corpora: Source | Iterable[Source],
    out: str | os.PathLike[str],
    *,
    presets: Sequence[str] = (),
    methods: Sequence[str] = (),
    skip: Sequence[str] = (),
    backbones: Sequence[str | os.PathLike[str]] = (),
    shots: Sequence[int] = (),
    chunks: Sequence[int] = (),
    support_sets: int = 3,
    folds: int | None = None,
    encoder_steps: int | None = None,
    resnet: str | os.PathLike[str] = RESNET,
    procedure: str | os.PathLike[str] | Procedure | None = None,
    fps: float | None = None,
    precision: str = "auto",
    progress: Progress = silent,
) -> dict[str, Report]:
    """Run each preset, or else one grid called `results`, and write `<name>.md`, `.tex`, `.json` and its figure.

    `methods`, `backbones`, `shots` and `chunks` replace a preset's own. Runs that `out` already holds are not made
    again. Under `accelerate launch` the processes share the work, and each returns all results.
    """
    _check("method", [*methods, *skip], METHODS)
    _check("preset", presets, [*PRESETS, "all"])
    if any(count is not None and count < 1 for count in (*shots, *chunks, support_sets, folds, encoder_steps)):
        raise AlfSurgError("Shots, chunk lengths, support sets, folds and encoder steps must be at least 1.")
    if fps is not None:
        check_fps(fps)
    sources = [corpora] if isinstance(corpora, str | os.PathLike | Corpus) else corpora
    studies = [open_study(source, Procedure.load(procedure) if procedure else None, fps) for source in sources]
    bench = Bench(studies, Budget(support_sets, folds, encoder_steps, str(resnet)), precision, progress)
    if len(bench.studies) < len(studies):
        raise AlfSurgError("Two corpora have one name. Evaluate each into a folder of its own.")

    changes = {"methods": methods, "backbones": [str(each) for each in backbones], "shots": shots, "chunks": chunks}
    chosen = PRESETS if "all" in presets else {name: PRESETS[name] for name in presets} or OWN_GRID
    experiments = {name: _changed(experiment, changes, skip) for name, experiment in chosen.items()}
    cells = {name: _cells(experiment, bench) for name, experiment in experiments.items()}
    runs = [
        run for own in cells.values() for cell in own for run in runs_of(cell, bench.studies[cell.study], bench.budget)
    ]
    if not runs:
        raise AlfSurgError("Nothing is left to run.")
    _spare_other_files(Path(out), experiments)
    join_processes()
    outcomes = complete(runs, bench, Path(out))
    return {
        name: _report(experiments[name], own, outcomes, bench, Path(out, name)) for name, own in cells.items() if own
    }


def _check(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise AlfSurgError(f"{unknown[0]}: no such {kind}. Choose from {', '.join(known)}.")


def _spare_other_files(out: Path, names: Iterable[str]) -> None:
    """Tables are rewritten freely, but only in a folder that `evaluate` has written to before."""
    clashes = [path for name in names for path in out.glob(f"{name}.*")]
    if clashes and not (out / "runs").is_dir():
        raise AlfSurgError(f"{clashes[0]}: was not written by `evaluate`, and could be replaced. Choose another --out.")


def _changed(experiment: Experiment, changes: dict[str, Sequence], skip: Sequence[str]) -> Experiment:
    given: dict = {field: tuple(dict.fromkeys(values)) for field, values in changes.items() if values}
    changed = replace(
        experiment, **given, zero_shot_backbones=() if "backbones" in given else experiment.zero_shot_backbones
    )
    return replace(changed, methods=tuple(name for name in changed.methods if name not in skip))


def _cells(experiment: Experiment, bench: Bench) -> list[Cell]:
    cells = [cell for study in bench.studies.values() for cell in cells_of(experiment, study, bench.budget)]
    mute = [cell for cell in cells if cell.method.needs_text and not bench.embedder(cell.backbone).has_text]
    for backbone in dict.fromkeys(cell.backbone for cell in mute):
        names = dict.fromkeys(cell.name for cell in mute if cell.backbone == backbone)
        warn(f"{backbone}: reads no text, so it is left out of {', '.join(names)}.")
    return [cell for cell in cells if cell not in mute]


def _report(
    experiment: Experiment, cells: list[Cell], outcomes: dict[Run, Outcome], bench: Bench, stem: Path
) -> Report:
    results = [result_of(cell, bench, outcomes) for cell in cells]
    tables = tabulate(experiment.title, results)
    if process_place()[0] == 0:
        write_text(stem.with_suffix(".md"), to_markdown(tables))
        write_text(stem.with_suffix(".tex"), to_latex(tables))
        write_text(stem.with_suffix(".json"), to_records(experiment.title, results))
        for study in dict.fromkeys(cell.study for cell in cells) if experiment.figure else ():
            own = [result for result in results if result.cell.study == study]
            FIGURES[experiment.figure](Sitting(own, outcomes, bench, Path(f"{stem}-{study}.png")))
    return Report(results, tables)
