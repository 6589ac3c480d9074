"""The few-shot benchmark: accuracy / F1 on operations that a fit did not see, with their range over sets of shots.

    ALF_SURG_DATA=... python benchmarks/operations.py [--shots 1] [--sets 10] [--backbone ID] [--method paper]

A shot is 32 s from anywhere in its phase, and a phase's shots are spread over the operations. Each of `operations/` is
left out in turn. `long/` and `condensed/` are predicted from all four, the latter by a procedure without lengths.
Settings were chosen on seeds below 130, so figures are reported from 130 on.
"""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from alf_surg import AlfSurgConfig, Embedder, Procedure, Recording, Segment, Timeline, read_labels, score
from alf_surg import AlfSurgForPhaseRecognition as Model
from alf_surg.api.fit import completed_config, embedder_of
from alf_surg.core.timeline import runs, sample_times
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.model.fitting import fit_apart, new_model
from alf_surg.stages import Features, FitOptions, Operation
from alf_surg.video.find import find_recordings

FPS, SHOT = 0.25, 8
PROCEDURE = Procedure.load("cholecystectomy")
WITHOUT_LENGTHS = PROCEDURE.model_copy(
    update={"phases": tuple(phase.model_copy(update={"minutes": None}) for phase in PROCEDURE.phases)}
)


class Run(NamedTuple):
    support: list[Recording]
    labels: dict[str, Timeline]
    tests: list[Recording]
    truth: dict[str, Timeline]
    procedure: Procedure = PROCEDURE
    folder: str = "operations"
    """That of the tests."""
    seed: int = 0


def data_folder() -> Path:
    return Path(os.environ["ALF_SURG_DATA"])


@cache
def labeled_folder(name: str) -> tuple[list[Recording], dict[str, Timeline]]:
    """In the order in which `fit` takes recordings."""
    recordings = sorted(find_recordings(data_folder() / name), key=lambda one: one.fingerprint)
    return recordings, read_labels(data_folder() / name / "labels.csv")


def as_timeline(video: str, indices: np.ndarray) -> Timeline:
    """Phase indices at the benchmark's rate as a timeline."""
    spans = [(first, past) for first, past in runs(indices) if indices[first] >= 0]
    return Timeline(video, tuple(Segment(a / FPS, b / FPS, PROCEDURE.names[indices[a]]) for a, b in spans))


def draw_shots(support: list[Recording], shots: int, random: np.random.Generator, middle: bool) -> dict[str, Timeline]:
    truth = labeled_folder("operations")[1]
    true = {one.name: truth[one.name].indices_at(sample_times(one.duration, FPS), PROCEDURE.names) for one in support}
    labels = {name: np.full_like(phases, -1) for name, phases in true.items()}
    for phase in range(len(PROCEDURE.names)):
        for name in np.resize(random.permutation(sorted(true)), shots):
            rows = np.flatnonzero(true[name] == phase)
            room = max(len(rows) - SHOT, 0)
            labels[name][rows[room // 2 if middle else random.integers(room + 1) :][:SHOT]] = phase
    return {name: as_timeline(name, own) for name, own in labels.items()}


def fresh_runs(shots: int, seeds: Iterable[int], *, middle: bool = False) -> Iterator[Run]:
    """For each seed: four runs that leave an operation out, then one for `long/` and one for `condensed/`."""
    operations, truth = labeled_folder("operations")
    for seed in seeds:
        random = np.random.default_rng([seed, shots])
        for test in operations:
            support = [one for one in operations if one is not test]
            yield Run(support, draw_shots(support, shots, random, middle), [test], truth, seed=seed)
        labels = draw_shots(operations, shots, random, middle)
        for folder, procedure in (("long", PROCEDURE), ("condensed", WITHOUT_LENGTHS)):
            yield Run(operations, labels, *labeled_folder(folder), procedure, folder, seed)


def benchmark_runs(shots: int) -> Iterator[Run]:
    """The runs of `operations/shots.csv` that leave an operation out."""
    operations, truth = labeled_folder("operations")
    rows: dict[tuple[str, str], dict[str, set[Segment]]] = defaultdict(lambda: defaultdict(set))
    with (data_folder() / "operations" / "shots.csv").open() as file:
        for row in csv.DictReader(file):
            if int(row["shots"]) == shots and row["left_out"] != "none":
                shot = Segment(float(row["start"]), float(row["end"]), row["phase"])
                rows[row["left_out"], row["seed"]][row["video"]].add(shot)
    for (left_out, seed), drawn in rows.items():
        support, labels = [one for one in operations if one.name != left_out], {}
        for one in support:
            frames = np.full(round(one.duration * FPS), -1)
            for shot in drawn[one.name]:
                frames[int(shot.start * FPS) : int(shot.end * FPS)] = PROCEDURE.names.index(shot.phase)
            labels[one.name] = as_timeline(one.name, frames)
        yield Run(support, labels, [one for one in operations if one.name == left_out], truth, seed=int(seed))


@cache
def reader(embedder: Embedder | str | None, method: str = "workflow") -> Embedder:
    """The method's features of a backbone."""
    return embedder_of(AlfSurgConfig(method=method), embedder)


@cache
def embedded(recording: Recording, embedder: Embedder) -> Embeddings:
    return embedder.embed(recording, sample_times(recording.duration, FPS))


def operations_of(run: Run, embedder: Embedder) -> list[Operation]:
    return [Operation(embedded(one, embedder), run.labels[one.name]) for one in run.support]


def unfitted(procedure: Procedure, embedder: Embedder, method: str = "workflow") -> Model:
    return new_model(completed_config(AlfSurgConfig(method=method, fps=FPS), procedure, embedder))


@cache
def features_of(support: tuple[Recording, ...], embedder: Embedder, method: str) -> Features:
    """They need no labels, so every set of shots would learn the same again."""
    features = unfitted(PROCEDURE, embedder, method).features
    features.fit([embedded(one, embedder) for one in support])
    return features


def with_words(run: Run, embedder: Embedder | None = None, method: str = "workflow") -> Model:
    """A new model but for its features."""
    start = unfitted(run.procedure, embedder := reader(embedder, method), method)
    start.features = features_of(tuple(run.support), embedder, method)
    return start


def fitted(run: Run, embedder: Embedder | None = None, method: str = "workflow") -> Model:
    """What `fit` gives for a run, without its estimate."""
    embedder = reader(embedder, method)
    start = with_words(run, embedder, method)
    return fit_apart(start, operations_of(run, embedder), FitOptions(embedder.embed_texts))[0]


def measure(run: Run, model: Model, frames: Embeddings, truth: Timeline) -> Iterator[tuple[str, list[float]]]:
    found = replace(model.decode(frames), video=truth.video)
    yield f"{run.folder}: accuracy, F1", [(result := score(found, truth)).accuracy, result.f1]
    sure = found.probabilities.max(1) >= model.config.doubtful_below
    wrong = found.indices_at(found.times, PROCEDURE.names) != truth.indices_at(found.times, PROCEDURE.names)
    yield f"{run.folder}: % of time unmarked, and unmarked but wrong", [100 * sure.mean(), 100 * (sure & wrong).mean()]
    lengths = truth.durations()
    held = [low <= lengths.get(phase, 0) <= high for phase, (low, high) in found.intervals().items()]
    yield f"{run.folder}: % of durations in their interval", [100 * np.mean(held)]
    live = replace(model.decode(frames, online=True), video=truth.video)
    yield f"{run.folder}, online: accuracy, F1", [(result := score(live, truth)).accuracy, result.f1]
    yield f"{run.folder}, online: segments, % with over 9", [len(live.segments), 100 * (len(live.segments) > 9)]


def report(measured: Iterable[tuple[int, str, list[float]]]) -> None:
    """Each figure's mean, and the lowest and highest mean of a set of shots."""
    values: dict[str, dict[int, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for seed, name, figures in measured:
        values[name][seed].append(figures)
    for name, sets in values.items():
        means = np.array([np.mean(rows, 0) for rows in sets.values()]).T
        figures = ", ".join(f"{one.mean():.1f} ({one.min():.0f} to {one.max():.0f})" for one in means)
        print(f"  {name}: {figures}", flush=True)


def main(
    shots: Annotated[list[int] | None, typer.Option()] = None,
    sets: int = 10,
    first_seed: int = 130,
    method: str = "workflow",
    backbone: str | None = None,
    precision: str = "auto",
) -> None:
    embedder = Embedder(backbone or AlfSurgConfig(method=method).pin.id, precision=precision)
    for count in shots or (1, 4):
        print(f"{count} shots")
        report(
            (run.seed, *figures)
            for run in fresh_runs(count, range(first_seed, first_seed + sets))
            for model in [fitted(run, embedder, method)]
            for test in run.tests
            for figures in measure(run, model, embedded(test, reader(embedder, method)), run.truth[test.name])
        )


if __name__ == "__main__":
    typer.run(main)
