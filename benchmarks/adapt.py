"""What `fit --adapt` gains on operations that it has not seen, and what it costs.

    ALF_SURG_DATA=... python benchmarks/adapt.py [--sets 5] [--shots 1 --shots 4]

Each set of shots is drawn afresh from all of `operations/`, and is fitted with and without adapting.
"""

import os
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from alf_surg import Embedder, Segment, Timeline, fit, read_labels, recognize, score
from alf_surg.core.timeline import sample_times
from alf_surg.training.adaptation import Adaptation
from alf_surg.video.find import find_recordings

FPS, SHOT_SECONDS = 0.25, 32
FIRST_SEED = 100
"""The settings were chosen on seeds below it."""
DATA = Path(os.environ["ALF_SURG_DATA"])
TESTS = ("long", "condensed")


def fresh_shots(count: int, seed: int) -> dict[str, Timeline]:
    """Each from anywhere in its phase, with a phase's shots spread over the operations."""
    random, truth = np.random.default_rng([seed, count]), read_labels(DATA / "operations" / "labels.csv")
    drawn = defaultdict(list)
    for phase in sorted({row.phase for timeline in truth.values() for row in timeline}):
        rows = [(video, row) for video, timeline in truth.items() for row in timeline if row.phase == phase]
        for index in np.resize(random.permutation(len(rows)), count):
            video, row = rows[index]
            start = row.start + random.integers(1 + max(0, int((row.duration - SHOT_SECONDS) * FPS))) / FPS
            drawn[video].append(Segment(float(start), min(row.end, float(start) + SHOT_SECONDS), phase))
    return {video: Timeline(video, tuple(sorted(rows, key=lambda row: row.start))) for video, rows in drawn.items()}


def measure(embedder: Embedder, shots: int, seed: int, adapt: bool | Adaptation) -> list[float]:
    """The fit's seconds. Then for each of `TESTS`: accuracy, F1, and the share of unmarked time that is wrong."""
    began, labels = time.perf_counter(), fresh_shots(shots, seed)
    options = {"procedure": "cholecystectomy", "fps": FPS, "estimate": False}
    model = fit(find_recordings(DATA / "operations"), labels, backbone=embedder, adapt=adapt, **options)
    figures = [time.perf_counter() - began]
    for folder in TESTS:
        truth, scores, wrong = read_labels(DATA / folder / "labels.csv"), [], []
        for recording in find_recordings(DATA / folder):
            timeline, true = recognize(model, recording, backbone=embedder), truth[recording.name]
            scores.append(((result := score(timeline, true)).accuracy, result.f1))
            times = sample_times(recording.duration, FPS)
            ours, theirs, doubted = (
                one.indices_at(times, timeline.phases) for one in (timeline, true, Timeline("", timeline.doubtful))
            )
            wrong.extend((ours != theirs)[doubted < 0])
        figures += [*np.mean(scores, 0), 100 * np.mean(wrong or 0)]
    return figures


def main(sets: int = 5, shots: Annotated[list[int] | None, typer.Option()] = None) -> None:
    embedder = Embedder()
    print("shots, seed, backbone, seconds,", ", ".join(f"{name} (accuracy, F1, unmarked wrong)" for name in TESTS))
    for count in shots or (1, 4):
        for name, adapt in (("frozen", False), ("adapted", True)):
            rows = []
            for seed in range(FIRST_SEED, FIRST_SEED + sets):
                rows.append(measure(embedder, count, seed, adapt))
                print(count, seed, name, np.round(rows[-1], 1), flush=True)
            print(count, "mean", name, np.mean(rows, 0).round(1))


if __name__ == "__main__":
    typer.run(main)
