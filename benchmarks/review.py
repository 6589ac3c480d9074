"""Review by questions with a simulated person, beside random moments and bisection without a model.

    ALF_SURG_DATA=... python benchmarks/review.py [--sets 8] [--plot docs/images/review.png]

Adapters are fitted on one shot a phase. It also measures how often the 90% intervals hold the true durations.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from operations import FPS, PROCEDURE, as_timeline, fitted, fresh_runs

from alf_surg import Embedder, Review, Timeline
from alf_surg.metrics.frames import macro_f1

ANSWERS = 25
SHOWN = (0, 5, 10, 15, 20, 25)
PHASES = PROCEDURE.names
Person = Callable[[float], int]


def person(truth: np.ndarray, mistakes: float, generator: np.random.Generator) -> Person:
    """Half of the mistakes name a phase next in order, and half any other."""

    def answer(moment: float) -> int:
        right = truth[int(moment * FPS)]
        if generator.random() >= mistakes:
            return right
        reach = 1 if generator.random() < 0.5 else len(PHASES)
        return generator.choice([other for other in range(len(PHASES)) if 0 < abs(other - right) <= reach])

    return answer


def reviewed(review: Review, answer: Person, moments: list[float] | None, waits: list[float]) -> Iterator[Timeline]:
    """The timeline after each number of answers. Without `moments` the review chooses them, and may end early."""
    for count in range(ANSWERS + 1):
        yield review.timeline
        if count < ANSWERS and (moment := moments[count] if moments else review.next()) is not None:
            started = time.process_time()
            review.answer(moment, PHASES[answer(moment)])
            waits.append(time.process_time() - started)


def bisected(frames: int, answer: Person) -> Iterator[Timeline]:
    """Knows only the order: halves the widest gap whose ends differ, and spreads the phases evenly over each gap."""
    known = {-1: 0, frames: len(PHASES) - 1}
    for _ in range(ANSWERS + 1):
        places, phases = np.array(sorted(known.items())).T
        yield as_timeline("", np.interp(range(frames), places, phases).round().astype(int))
        widest = (np.diff(places) * np.abs(np.diff(phases))).argmax()
        known[middle] = answer((middle := max(0, (places[widest] + places[widest + 1]) // 2)) / FPS)


def measure(timeline: Timeline, truth: np.ndarray) -> tuple[float, ...]:
    """F1, a duration's mean error, the share of the intervals that hold the truth, and their mean width."""
    true = np.bincount(truth, minlength=len(PHASES)) / FPS
    found, intervals = timeline.durations(), timeline.intervals()
    low, high = np.array([intervals.get(phase, (0, 0)) for phase in PHASES]).T
    error = np.abs([found.get(phase, 0) for phase in PHASES] - true).mean()
    f1 = macro_f1(truth, timeline.indices_at(np.arange(len(truth)) / FPS, PHASES))
    return f1, error, 100 * np.mean((low - 1e-3 <= true) & (true <= high + 1e-3)), np.mean(high - low)


def draw(curves: dict[tuple[str, str], np.ndarray], path: Path) -> None:
    figure = Figure((9, 6), layout="constrained")
    for column, folder in zip(figure.subplots(2, 2, sharex=True).T, ("operations", "long"), strict=True):
        for index, (axes, name) in enumerate(zip(column, ("F1", "Error of a duration, s"), strict=True)):
            for way, curve in ((way, curve) for (where, way), curve in curves.items() if where == folder):
                axes.plot(curve[:, index], label=way)
            axes.set(ylabel=name, xlabel="Answers", title=f"{folder}/", yscale="log" if index else "linear")
    figure.axes[0].legend()
    figure.savefig(path, dpi=90)


def main(sets: int = 8, first_seed: int = 130, plot: Path | None = None) -> None:
    embedder, generator, rows, waits = Embedder(), np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for run in (run for run in fresh_runs(1, range(first_seed, first_seed + sets)) if run.folder != "condensed"):
        model = fitted(run, embedder)
        for test in run.tests:
            folder, times = run.folder, np.arange(round(test.duration * FPS)) / FPS
            truth = run.truth[test.name].indices_at(times, PHASES)
            right, erring = person(truth, 0, generator), person(truth, 0.1, generator)
            ways = {
                "Review": (right, None),
                "Review, one answer in ten wrong": (erring, None),
                "Random moments": (right, generator.choice(times, ANSWERS, replace=False).tolist()),
            }
            for way, (answer, moments) in ways.items():
                timelines = reviewed(Review(model, test, backbone=embedder), answer, moments, waits[folder])
                rows[folder, way].append([measure(timeline, truth) for timeline in timelines])
            rows[folder, "Bisection, no model"].append([measure(one, truth) for one in bisected(len(truth), right)])

    curves = {key: np.mean(runs, 0) for key, runs in rows.items()}
    print(f"After {SHOWN} answers:")
    for (folder, way), curve in curves.items():
        for index, name in enumerate(
            ("F1", "duration error, s", "% in interval", "interval, s")[: 4 if way == "Review" else 2]
        ):
            print(f"{folder:11}{way:32}{name:18}", *(f"{value:6.1f}" for value in curve[SHOWN, index]))
    print("Seconds to the next question:", {folder: round(float(np.median(own)), 3) for folder, own in waits.items()})
    if plot:
        draw(curves, plot)


if __name__ == "__main__":
    typer.run(main)
