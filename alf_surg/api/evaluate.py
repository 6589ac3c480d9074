"""`evaluate`: a grid of experiments, or the paper's own, to tables and figures."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, require_choice, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.corpora.corpus import Corpus
from alf_surg.embedding.sharing import join_processes, process_place
from alf_surg.evaluation.benchmark import Benchmark, open_benchmark
from alf_surg.evaluation.evaluator import Evaluator
from alf_surg.evaluation.experiments import PRESETS, RESNET, Condition, Experiment, conditions_of
from alf_surg.evaluation.learners import LEARNERS
from alf_surg.evaluation.markup import Table, tabulate, to_latex, to_markdown, to_records
from alf_surg.evaluation.plots import Plots
from alf_surg.evaluation.runner import complete
from alf_surg.evaluation.scoring import ConditionScores, score_condition
from alf_surg.video.frames import check_fps

OWN_GRID = {"results": Experiment("Results", ("zero-shot", "paper", "workflow"))}

Source = str | os.PathLike[str] | Corpus


class Evaluation(NamedTuple):
    """One experiment's results."""

    results: list[ConditionScores]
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
) -> dict[str, Evaluation]:
    """Run each preset, or else one grid called `results`, and write `<name>.md`, `.tex`, `.json` and its figure.

    `methods`, `backbones`, `shots` and `chunks` replace a preset's own. Runs that `out` already holds are not made
    again. Under `accelerate launch` the processes share the work, and each returns all results.
    """
    for name in (*methods, *skip):
        require_choice("method", name, LEARNERS)
    for name in presets:
        require_choice("preset", name, [*PRESETS, "all"])
    if any(count is not None and count < 1 for count in (*shots, *chunks, support_sets, folds, encoder_steps)):
        raise AlfSurgError("Shots, chunk lengths, support sets, folds and encoder steps must be at least 1.")
    if fps is not None:
        check_fps(fps)
    sources = [corpora] if isinstance(corpora, str | os.PathLike | Corpus) else corpora
    benchmarks = [open_benchmark(source, Procedure.load(procedure) if procedure else None, fps) for source in sources]
    if len({benchmark.title for benchmark in benchmarks}) < len(benchmarks):
        raise AlfSurgError("Two corpora have one name. Evaluate each into a folder of its own.")

    changes = {"methods": methods, "backbones": [str(each) for each in backbones], "shots": shots, "chunks": chunks}
    chosen = PRESETS if "all" in presets else {name: PRESETS[name] for name in presets} or OWN_GRID
    experiments = {name: _changed(experiment, changes, skip) for name, experiment in chosen.items()}
    evaluator = Evaluator(precision, encoder_steps, progress)
    grids = {name: _grid(experiment, benchmarks, str(resnet), evaluator) for name, experiment in experiments.items()}
    runs = [run for grid in grids.values() for condition in grid for run in condition.runs(support_sets, folds)]
    if not runs:
        raise AlfSurgError("Nothing is left to run.")
    _spare_other_files(Path(out), experiments)
    join_processes()
    outcomes = complete(runs, evaluator, Path(out))
    scored = {name: [score_condition(condition, outcomes) for condition in grid] for name, grid in grids.items()}
    done = {name: Evaluation(own, tabulate(experiments[name], own)) for name, own in scored.items() if own}
    for name, (results, tables) in done.items() if process_place()[0] == 0 else ():
        write_text(Path(out, f"{name}.md"), to_markdown(tables))
        write_text(Path(out, f"{name}.tex"), to_latex(tables))
        write_text(Path(out, f"{name}.json"), to_records(experiments[name].title, results))
        for benchmark, own in groupby(results, lambda result: result.condition.benchmark):
            if figure := experiments[name].figure:
                getattr(Plots(list(own), outcomes, evaluator, Path(out, f"{name}-{benchmark.title}.png")), figure)()
    return done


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


def _grid(experiment: Experiment, benchmarks: list[Benchmark], resnet: str, evaluator: Evaluator) -> list[Condition]:
    grid = [condition for benchmark in benchmarks for condition in conditions_of(experiment, benchmark, resnet)]
    textless = [one for one in grid if one.learner.needs_text and not evaluator.embedder(one.backbone).has_text]
    for backbone in dict.fromkeys(one.backbone for one in textless):
        names = dict.fromkeys(one.name for one in textless if one.backbone == backbone)
        warn(f"{backbone}: reads no text, so it is left out of {', '.join(names)}.")
    return [condition for condition in grid if condition not in textless]
