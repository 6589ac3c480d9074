"""The whole-operation model on what users really bring, made from the benchmark's operations.

    ALF_SURG_DATA=... python benchmarks/workflow.py [--shots 4] [--suggestions]

Recordings are cut and rearranged as embeddings, since a frame's embedding depends on that frame alone.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Annotated

import numpy as np
import typer
from alf_surg.data.operations import Operation
from alf_surg.inference.recognise import decide
from alf_surg.training.fewshot import train_adapter
from alf_surg.workflow.control import order_and_clock
from operations import FPS, PROCEDURE, Run, as_timeline, benchmark_runs, data_folder

from alf_surg import AlfSurgConfig, AlfSurgForPhaseRecognition, Embedder, Recording, suggest
from alf_surg.core.timeline import runs, sample_times
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.metrics.frames import accuracy, macro_f1
from alf_surg.training.loop import Recipe
from alf_surg.video.find import find_recording

EMBEDDER = Embedder()
PHASES = range(len(PROCEDURE.names))
SHOT, EXCERPT = 8, 75  # frames


@cache
def embedded(recording: Recording, fps: float = FPS) -> Embeddings:
    return EMBEDDER.embed(recording, sample_times(recording.duration, fps))


def rearranged(frames: Embeddings, rows: np.ndarray) -> Embeddings:
    return Embeddings(np.arange(len(rows)) / FPS, frames.vectors[rows], frames.blank[rows], len(rows) / FPS)


def true_phases(run: Run, recording: Recording) -> np.ndarray:
    return run.truth[recording.name].indices_at(embedded(recording).times, PROCEDURE.names)


def fitted(operations: list[Operation], *, ordered: bool = True) -> AlfSurgForPhaseRecognition:
    """The workflow method's decisions do not depend on ALF-Surg's training steps, so none is taken."""
    procedure = PROCEDURE.model_copy(update={"ordered": ordered})
    config = AlfSurgConfig(procedure=procedure.to_dict(), fps=FPS, has_text=False)
    return train_adapter(config, operations, EMBEDDER.embed_texts, recipe=Recipe(steps=0, learning_rate=0))


def operations(run: Run) -> list[Operation]:
    support = sorted(run.support, key=lambda one: one.fingerprint)  # the order in which `fit` takes them
    return [Operation(embedded(one), run.labels[one.name]) for one in support]


def clips(run: Run) -> Iterator[Operation]:
    """Each labelled stretch as a recording of its own."""
    for operation in operations(run):
        labels = operation.frame_labels(PROCEDURE.names)
        for first, past in runs(labels):
            if labels[first] >= 0:
                clip = rearranged(operation.embeddings, np.arange(first, past))
                yield Operation(clip, as_timeline(f"{operation.labels.video}-{first}", labels[first:past]))


def hard_operations(truth: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    rows = [np.flatnonzero(truth == phase) for phase in PHASES]
    for phase in PHASES:
        stretched = np.concatenate([np.tile(rows[p], 5 if p == phase else 1) for p in PHASES])
        yield "F1, one phase stretched fivefold (each in turn)", stretched
        yield "F1, one phase cut out (each in turn)", np.flatnonzero(truth != phase)
    yield "F1, packaging and cleaning swapped", np.concatenate([rows[p] for p in (0, 1, 2, 3, 5, 4, 6)])
    yield "F1, first quarter cut off", np.arange(len(truth) // 4, len(truth))


def strangers() -> Iterator[tuple[str, Embeddings]]:
    hysterectomy = embedded(find_recording(data_folder() / "clips" / "autolaparo_1080p.mp4"), 1.0)
    yield "an hour of looped hysterectomy", rearranged(hysterectomy, np.arange(900) * 4 % len(hysterectomy))
    yield "40 s of hysterectomy", rearranged(hysterectomy, np.arange(len(hysterectomy)))


def measure(run: Run) -> Iterator[tuple[str, float]]:
    model, (test,) = fitted(operations(run)), run.tests
    frames, truth = embedded(test), true_phases(run, test)
    decision = decide(model, frames)
    yield "F1", macro_f1(truth, decision.choice)
    yield "F1, online", macro_f1(truth, decide(model, frames, online=True).choice)
    yield "F1, no order given", macro_f1(truth, decide(fitted(operations(run), ordered=False), frames).choice)
    yield "F1, fitted on separate clips", macro_f1(truth, decide(fitted(list(clips(run))), frames).choice)
    labelled = [(run.labels[one.name], one.duration) for one in run.support]
    yield (
        "F1, order and clock alone",
        macro_f1(truth, order_and_clock(PROCEDURE, labelled, frames.times, test.duration)),
    )
    for name, rows in hard_operations(truth):
        yield name, macro_f1(truth[rows], decide(model, rearranged(frames, rows)).choice)
    pieces = np.split(np.arange(len(truth)), range(EXCERPT, len(truth), EXCERPT))
    excerpts = [decide(model, rearranged(frames, rows)) for rows in pieces]
    yield "accuracy, 5-minute excerpts", accuracy(truth, np.concatenate([one.choice for one in excerpts]))
    yield "% flagged, operations", 100 * decision.unfamiliar
    yield from (("% flagged, excerpts", 100 * one.unfamiliar) for one in excerpts)
    yield from ((f"% flagged, {name}", 100 * decide(model, other).unfamiliar) for name, other in strangers())
    yield from (("confidence", value) for value in decision.confidence)
    yield from (("right", value) for value in decision.choice == truth)


def measure_condensed(run: Run) -> Iterator[tuple[str, float]]:
    model = fitted(operations(run))
    for test in run.tests:
        decision = decide(model, embedded(test))
        yield "F1, condensed", macro_f1(true_phases(run, test), decision.choice)
        yield "% flagged, condensed", 100 * decision.unfamiliar


def measure_suggestions(run: Run, generator: np.random.Generator) -> Iterator[tuple[str, float]]:
    """Fourteen more stretches get their true labels: those suggested, or (five times over) random unlabelled ones."""
    known = {op.labels.video: op.frame_labels(PROCEDURE.names) for op in operations(run)}

    def f1_with(stretches: list[tuple[str, int]]) -> float:
        labels = {name: frames.copy() for name, frames in known.items()}
        truth = {one.name: true_phases(run, one) for one in run.support}
        for name, first in stretches:
            labels[name][first : first + SHOT] = truth[name][first : first + SHOT]
        model = fitted(operations(run._replace(labels={name: as_timeline(name, labels[name]) for name in labels})))
        return macro_f1(true_phases(run, run.tests[0]), decide(model, embedded(run.tests[0])).choice)

    rows = suggest(run.support, run.labels, procedure=PROCEDURE, backbone=EMBEDDER, count=14, fps=FPS)
    yield "F1, 14 more as suggested", f1_with([(one.video, round(row.start * FPS)) for one in rows for row in one])
    free = [
        (n, a) for n, seen in known.items() for a in range(0, len(seen) - SHOT, SHOT) if max(seen[a : a + SHOT]) < 0
    ]
    for _ in range(5):
        yield "F1, 14 more at random", f1_with([free[i] for i in generator.choice(len(free), 14, replace=False)])


def calibration(confidence: np.ndarray, right: np.ndarray) -> dict[str, float]:
    bins = np.minimum(confidence * 10, 9).astype(int)
    least_sure = np.argsort(confidence)[: len(confidence) // 5]
    return {
        "% calibration error (10 bins)": 100 * np.abs(np.bincount(bins, confidence - right)).sum() / len(right),
        "% of errors in the least confident fifth": 100 * np.sum(1 - right[least_sure]) / np.sum(1 - right),
    }


def main(shots: Annotated[list[int] | None, typer.Option()] = None, suggestions: bool = False) -> None:
    generator = np.random.default_rng(0)
    for count in shots or ((1,) if suggestions else (1, 4, 8)):
        measures = [
            measure_suggestions(run, generator) if suggestions else measure(run) for run in benchmark_runs(count)
        ]
        measures += [] if suggestions else map(measure_condensed, benchmark_runs(count, condensed=True))
        values = defaultdict(list)
        for name, value in (pair for pairs in measures for pair in pairs):
            values[name].append(float(value))
        extra = {} if suggestions else calibration(np.array(values.pop("confidence")), np.array(values.pop("right")))
        print(f"{count} shots")
        for name, value in ({name: np.mean(seen) for name, seen in values.items()} | extra).items():
            print(f"  {value:5.1f}  {name}", flush=True)


if __name__ == "__main__":
    typer.run(main)
