"""The few-shot benchmark, through `fit`, `recognize` and `score` alone.

    ALF_SURG_DATA=... python benchmarks/operations.py [--method paper] [--online] [--condensed]

Each run fits on the shots that `operations/shots.csv` lists, with the three other operations unlabelled, and
predicts the one left out. With --condensed, it fits on all four and predicts `condensed/`.
"""

import csv
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from alf_surg import Embedder, Procedure, Recording, Segment, Timeline, fit, read_labels, recognize, score
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.timeline import runs
from alf_surg.video.find import find_recordings

FPS = 0.25
PROCEDURE = Procedure.load("cholecystectomy")


class Run(NamedTuple):
    support: list[Recording]
    labels: dict[str, Timeline]
    tests: list[Recording]
    truth: dict[str, Timeline]


def data_folder() -> Path:
    return Path(os.environ["ALF_SURG_DATA"])


def as_timeline(video: str, indices: np.ndarray) -> Timeline:
    """Phase indices at the benchmark's rate as a timeline."""
    spans = [(first, past) for first, past in runs(indices) if indices[first] >= 0]
    return Timeline(video, tuple(Segment(a / FPS, b / FPS, PROCEDURE.names[indices[a]]) for a, b in spans))


def benchmark_runs(shots: int, *, condensed: bool = False) -> Iterator[Run]:
    operations = find_recordings(data_folder() / "operations")
    folder = data_folder() / ("condensed" if condensed else "operations")
    tests, truth = find_recordings(folder), read_labels(folder / "labels.csv")
    drawn: dict[tuple[str, str], dict[str, np.ndarray]] = {}
    with (data_folder() / "operations" / "shots.csv").open() as file:
        for row in csv.DictReader(file):
            if int(row["shots"]) == shots and (row["left_out"] == "none") == condensed:
                unlabelled = {one.name: np.full(round(one.duration * FPS), -1) for one in operations}
                frames = drawn.setdefault((row["left_out"], row["seed"]), unlabelled)[row["video"]]
                frames[int(float(row["start"]) * FPS) : int(float(row["end"]) * FPS)] = PROCEDURE.names.index(
                    row["phase"]
                )
    for (left_out, _), labels in drawn.items():
        support = [one for one in operations if one.name != left_out]
        timelines = {one.name: as_timeline(one.name, labels[one.name]) for one in support}
        yield Run(support, timelines, [one for one in tests if condensed or one.name == left_out], truth)


def main(
    method: str = "workflow",
    shots: Annotated[list[int] | None, typer.Option()] = None,
    online: bool = False,
    condensed: bool = False,
    backbone: str = DEFAULT_BACKBONE,
    precision: str = "auto",
) -> None:
    embedder = Embedder(backbone, precision=precision)
    for count in shots or (1, 4, 8):
        scores, seconds = [], []
        for run in benchmark_runs(count, condensed=condensed):
            started = time.perf_counter()
            model = fit(
                run.support, run.labels, procedure=PROCEDURE, backbone=embedder, method=method, fps=FPS, estimate=False
            )
            seconds.append(time.perf_counter() - started)
            for test in run.tests:
                result = score(recognize(model, test, backbone=embedder, online=online), run.truth[test.name])
                scores.append((result.accuracy, result.f1))
        accuracy, f1 = np.mean(scores, 0)
        print(f"{count} shots: accuracy {accuracy:.1f}, F1 {f1:.1f}; a fit takes {np.median(seconds):.1f} s")


if __name__ == "__main__":
    typer.run(main)
