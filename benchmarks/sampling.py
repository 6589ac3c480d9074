"""What the fast defaults cost: few frames at the default precision, against every frame in fp32.

    ALF_SURG_DATA=... python benchmarks/sampling.py [--sets 5] [--precision fp32]

The operations hold one frame in four seconds. Each is replayed as if it were a recording with key frames at a fixed
interval, so the first pass skips the frames that it would skip at 25 fps.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
import typer
from operations import Run, embedded, fitted, fresh_runs, reader, report

from alf_surg import Embedder, Timeline, score
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.core.timeline import on_screen, sample_times
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.model.sampling import refine

KEY_FRAME_SECONDS = (1, 10)


class Replay:
    """Embeds any times from the frames that there are, and counts them."""

    def __init__(self, frames: Embeddings) -> None:
        self.frames, self.count = frames, 0

    def __call__(self, times: np.ndarray) -> Embeddings:
        self.count = len(times)
        return replace(self.frames.take(on_screen(self.frames.times, times)), times=times)


def measure(run: Run, fast: Embedder, exact: Embedder) -> Iterator[tuple[str, list[float]]]:
    (video,), models = run.tests, {embedder: fitted(run, embedder) for embedder in {fast, exact}}
    truth, every = run.truth[video.name], sample_times(video.duration, 1)
    unlabeled = Timeline(video.name, ())
    for model in models.values():
        model.config.fps = 1
    dense = score(models[exact].decode(Replay(embedded(video, reader(exact)))(every), unlabeled), truth).f1
    yield f"dense in {exact.precision}: F1", [dense]
    for interval in KEY_FRAME_SECONDS:
        replay = Replay(embedded(video, reader(fast)))
        f1 = score(refine(models[fast], video.duration, replay, unlabeled, every[::interval]).timeline, truth).f1
        name = f"{fast.precision}, key frames every {interval} s: F1, its change, % of frames"
        yield name, [f1, f1 - dense, 100 * replay.count / len(every)]


def main(
    shots: Annotated[list[int] | None, typer.Option()] = None,
    sets: int = 5,
    first_seed: int = 130,
    precision: str = "fp32",
) -> None:
    warnings.simplefilter("ignore", AlfSurgWarning)  # that excluded time counts as wrong
    fast = Embedder()
    exact = fast if precision == "auto" else Embedder(precision=precision)
    for count in shots or (1, 4):
        print(f"{count} shots")
        runs = (run for run in fresh_runs(count, range(first_seed, first_seed + sets)) if run.folder == "operations")
        report((run.seed, *figures) for run in runs for figures in measure(run, fast, exact))


if __name__ == "__main__":
    typer.run(main)
