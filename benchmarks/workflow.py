"""The default method on what users really bring, and whether what `fit` says of itself is true.

    ALF_SURG_DATA=... python benchmarks/workflow.py [PARTS...] [--shots 4] [--sets 10]

Recordings are cut and rearranged as embeddings, since a frame's embedding depends on that frame alone.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from exercises import render
from operations import (
    FPS,
    PROCEDURE,
    Run,
    as_timeline,
    benchmark_runs,
    data_folder,
    embedded,
    fitted,
    fresh_runs,
    labeled_folder,
    operations_of,
    reader,
    report,
    unfitted,
    with_words,
)

from alf_surg import AlfSurgForPhaseRecognition as Model
from alf_surg import Timeline, fit, recognize, score
from alf_surg.core.timeline import runs, sample_times
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.metrics.frames import accuracy, macro_f1
from alf_surg.model.estimate import estimate_scores
from alf_surg.model.exclusion import surgery_alone, without
from alf_surg.model.fitting import fit_apart, fit_model
from alf_surg.model.stream import Stream
from alf_surg.stages import FitOptions, Operation
from alf_surg.video.find import find_recording

Figures = Iterator[tuple[str, list[float]]]
EMBEDDER, PHASES, EXCERPT = reader(None), range(len(PROCEDURE.names)), 75


def rearranged(frames: Embeddings, rows: np.ndarray) -> Embeddings:
    return replace(frames.take(rows), times=np.arange(len(rows)) / FPS, duration=len(rows) / FPS, excluded=())


def left_out(run: Run) -> tuple[Embeddings, np.ndarray]:
    frames = embedded(run.tests[0], EMBEDDER)
    return frames, run.truth[run.tests[0].name].indices_at(frames.times, PROCEDURE.names)


def phases_of(model: Model, frames: Embeddings) -> np.ndarray:
    return model.decode(frames).indices_at(frames.times, PROCEDURE.names)


def clips(run: Run) -> Iterator[Operation]:
    """Each labelled stretch as a recording of its own."""
    for operation in operations_of(run, EMBEDDER):
        labels = operation.frame_labels(PROCEDURE.names)
        for first, past in (span for span in runs(labels) if labels[span[0]] >= 0):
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


def situations(run: Run) -> Figures:
    model, (frames, truth) = fitted(run), left_out(run)
    unordered = fitted(run._replace(procedure=PROCEDURE.from_names(PROCEDURE.names)))
    yield "F1, no order or lengths given", [macro_f1(truth, phases_of(unordered, frames))]
    on_clips = fit_model(unfitted(PROCEDURE, EMBEDDER), list(clips(run)))
    yield "F1, fitted on separate clips", [macro_f1(truth, phases_of(on_clips, frames))]

    scores, light = model.score(frames), replace(frames, patches=None)
    for name, rows in hard_operations(truth):
        yield name, [macro_f1(truth[rows], model.decoder(scores[rows], rearranged(light, rows))[0].argmax(1))]
    pieces = np.split(np.arange(len(truth)), range(EXCERPT, len(truth), EXCERPT))
    excerpts = [model.decoder(scores[rows], rearranged(light, rows)) for rows in pieces]
    yield "accuracy, 5-minute excerpts", [accuracy(truth, np.concatenate([one[0].argmax(1) for one in excerpts]))]
    yield "% flagged, excerpts", [100 * np.mean([one.unfamiliar for one in excerpts])]
    other = find_recording(data_folder() / "clips" / "autolaparo_1080p.mp4")
    seen = EMBEDDER.embed(other, sample_times(other.duration, 1))
    for name, rows in (("an hour of looped", np.arange(900) * 4 % len(seen)), ("40 s of", np.arange(len(seen)))):
        yield f"% flagged, {name} hysterectomy", [100 * model.decode(rearranged(seen, rows)).unfamiliar]


def restarts(run: Run) -> Figures:
    """The operation that was left out: alone, in parts, and before or after each of the other nine."""
    model, (frames, _) = fitted(run), left_out(run)
    others = [
        embedded(one, EMBEDDER)
        for one in [*run.support, *(one for name in ("long", "condensed") for one in labeled_folder(name)[0])]
    ]
    own, *rest = (
        (model.score(one), one.vectors.numpy()) for one in (without(f, f.excluded) for f in [frames, *others])
    )

    def found(*parts: tuple[np.ndarray, ...], breaks: tuple[int, ...] = ()) -> int | None:
        scores, vectors = map(np.concatenate, zip(*parts, strict=True))
        times = np.arange(len(scores)) / FPS
        frames = Embeddings(times, torch.tensor(vectors), times < 0, len(times) / FPS)
        return model.decoder.restart(scores, frames, breaks)

    for one in (own, *rest, *zip(*(np.array_split(column, 3) for column in own), strict=True)):
        yield "% refused of single operations and their thirds", [100 * (found(one) is not None)]
    for one in (own, *rest):
        for row in range(25, len(one[0]), 50):
            yield "% refused of single operations with a break", [100 * (found(one, breaks=(row,)) is not None)]
    for other in (one for one in rest if len(one[0]) > 300):
        head, tail = zip(*((column[:125], column[-125:]) for column in other), strict=True)
        for first, second in ((own, head), (tail, own)):
            refused = found(first, second, breaks=(len(first[0]),)) is not None
            yield "% refused, with 500 s of another beyond a break", [100 * refused]
    for name, other in zip([*["one that was fitted on"] * 3, "long", *["condensed"] * 5], rest, strict=True):
        for first, second in ((own, other), (other, own)):
            yield f"% refused, joined to {name}", [100 * ((cell := found(first, second)) is not None)]
            if cell is not None:
                off = abs(cell - len(first[0])) / FPS
                yield f"joined to {name}: seconds off, % within 30 s", [off, 100 * (off <= 30)]


def time_left(run: Run) -> Figures:
    model, (frames, _) = fitted(run), left_out(run)
    stream, usual = Stream(model), np.median([one.duration for one in run.support])
    moments = [stream.step(frames.take(slice(row, row + 1))) for row in range(len(frames))]
    told = np.array([(one.seconds, one.remaining, *one.remaining_interval) for one in moments if one.remaining])
    gone, said, low, high = told.T
    true = frames.duration - gone
    errors = [np.abs(guess - true).mean() / 60 for guess in (said, np.maximum(usual - gone, 0))]
    yield "minutes of error in the time left, and by the usual length less the time gone", errors
    yield "% of the time left in its interval", [100 * np.mean((low <= true) & (true <= high))]


def estimate(run: Run) -> Figures:
    model, (frames, truth) = fitted(run), left_out(run)
    said = estimate_scores(unfitted(PROCEDURE, EMBEDDER), operations_of(run, EMBEDDER), features=model.features)
    found = phases_of(model, frames)
    for name, true in (("accuracy", accuracy(truth, found)), ("f1", macro_f1(truth, found))) if said else ():
        low, high = said[name]
        yield f"{name}: low, true, high, % in the range", [low, true, high, 100 * (low <= true <= high)]


def wrong_rows(run: Run) -> Figures:
    """One row, at random, gets another phase, at random."""
    random, (frames, truth) = np.random.default_rng([run.seed, round(run.tests[0].duration)]), left_out(run)
    rows = [(name, row) for name, timeline in run.labels.items() for row in timeline]
    video, right = rows[random.integers(len(rows))]
    wrong = replace(right, phase=str(random.choice([name for name in PROCEDURE.names if name != right.phase])))
    spoilt = Timeline(video, tuple(wrong if row == right else row for row in run.labels[video]))
    for kind, labels in (("clean", run.labels), ("one wrong row", run.labels | {video: spoilt})):
        named = []
        options = FitOptions(contradicted=lambda _, row, __, named=named: named.append(row))
        model, apart = fit_apart(with_words(run), operations_of(run._replace(labels=labels), EMBEDDER), options)
        alarms = len(set(named) - {wrong}) + len(apart) - len(run.support)
        figures = [100 * (wrong in named), alarms, macro_f1(truth, phases_of(model, frames))]
        yield f"{kind}: % named, false alarms, F1", figures


def joined(run: Run) -> Figures:
    """Two of the three operations to fit on are in one file."""
    (first, second, third), (frames, truth) = operations_of(run, EMBEDDER), left_out(run)
    one, two = (surgery_alone(operation, ()) for operation in (first, second))
    seconds, columns = one.embeddings.duration, (one.embeddings, two.embeddings)
    both = Embeddings(
        np.append(one.embeddings.times, two.embeddings.times + seconds),
        torch.cat([column.vectors for column in columns]),
        np.concatenate([column.blank for column in columns]),
        seconds + two.embeddings.duration,
        torch.cat([column.patches for column in columns]),
    )
    later = (replace(row, start=row.start + seconds, end=row.end + seconds) for row in two.labels)
    operations = [Operation(both, Timeline("both", (*one.labels, *later))), third]
    model, apart = fit_apart(with_words(run), operations)
    models = fitted(run), model, fit_model(with_words(run), operations)
    yield (
        "F1 in files of their own, joined, and joined if never split",
        [macro_f1(truth, phases_of(m, frames)) for m in models],
    )
    yield "% split", [100 * (len(apart) == 3)]


def exercise(name: str, folder: Path, shots: int, seed: int) -> Figures:
    """Through `fit` and `recognize` with no option at all. An example is one whole step."""
    truths, random = (
        [render(folder, name, one) for one in range(4 if name == "drill" else 10)],
        np.random.default_rng(seed),
    )
    support, tests = truths[: -len(truths) * 2 // 5], truths[-len(truths) * 2 // 5 :]
    rows = [(one.video, row) for one in support for row in one]
    steps = [[index for index, (_, row) in enumerate(rows) if row.phase == step] for step in truths[0].durations()]
    chosen = [
        rows[index] for index in sorted(np.concatenate([random.choice(one, shots, replace=False) for one in steps]))
    ]
    labels = {
        one.video: Timeline(one.video, tuple(row for video, row in chosen if video == one.video)) for one in support
    }
    model = fit([folder / f"{one.video}.mp4" for one in support], labels, backbone=EMBEDDER, estimate=False)
    for truth in tests:
        for online in (False, True):
            result = score(recognize(model, folder / f"{truth.video}.mp4", backbone=EMBEDDER, online=online), truth)
            yield f"{name}{', online' * online}: accuracy, F1", [result.accuracy, result.f1]


def main(
    parts: Annotated[list[str] | None, typer.Argument()] = None,
    shots: Annotated[list[int] | None, typer.Option()] = None,
    sets: int = 10,
    first_seed: int = 130,
    listed: Annotated[bool, typer.Option(help="Take the shots of shots.csv.")] = False,
    middle: Annotated[bool, typer.Option(help="Take shots from the middle of each phase.")] = False,
) -> None:
    measures, seeds = (
        (situations, restarts, time_left, estimate, wrong_rows, joined),
        range(first_seed, first_seed + sets),
    )
    for count in shots or (1, 4):
        print(f"{count} shots")
        drawn = benchmark_runs(count) if listed else fresh_runs(count, seeds, middle=middle)
        chosen = [run for run in drawn if run.folder == "operations"]
        for measure in (one for one in measures if not parts or one.__name__ in parts):
            report((run.seed, *figures) for run in chosen for figures in measure(run))
        for name in (one for one in ("drill", "knots") if not parts or one in parts):
            with tempfile.TemporaryDirectory() as folder:
                report((seed, *figures) for seed in seeds for figures in exercise(name, Path(folder), count, seed))


if __name__ == "__main__":
    typer.run(main)
