"""Everything after embedding, from small to large: `fit`, `recognize`, `predict` and `suggest`, then whole commands.

    python benchmarks/width.py [--commands]

The Python calls get synthetic 768-wide embeddings in place of a warm cache. The commands run on the synthetic sample
with the default backbone and a warm cache, so they show what starting up costs.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer

from alf_surg import Embedder, Procedure, Recording, Segment, Timeline, fit, predict, recognize, suggest
from alf_surg.core.recording import Part
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.functional import unit
from alf_surg.video.sample import render_sample

HOUR = 3600
LOOKS, NOISE = unit(torch.randn(2, 997, 768, generator=torch.Generator().manual_seed(0)))


class Synthetic(Embedder):
    """Equally long phases, each a direction under noise."""

    phases = 7

    def embed(self, recording: Recording, times: Any, progress: Any = None) -> Embeddings:
        times, number = np.asarray(times, float), int(recording.fingerprint)
        shown = LOOKS[(times / recording.duration * self.phases).astype(int)]
        vectors = unit(3 * LOOKS[-1] + 0.3 * shown + NOISE[(times.astype(int) + 31 * number) % len(NOISE)])
        return Embeddings(times, vectors, np.zeros(len(times), bool), recording.duration)

    def embed_texts(self, texts: Any) -> torch.Tensor:
        return NOISE[: len(texts)]


def recordings(count: int, seconds: float) -> list[Recording]:
    return [Recording(f"op{index}", (Part(Path(f"op{index}.mp4"), seconds),), str(index)) for index in range(count)]


def lesson(count: int, seconds: float, phases: int, shots: int | None) -> dict[str, Any]:
    """With `shots` None, every recording is fully labelled."""
    videos, length = recordings(count, seconds), seconds / phases
    rows: dict[str, list[Segment]] = {video.name: [] for video in videos}
    for phase in range(phases):
        for shot in range(shots or count):
            start = phase * length + (shot // count * 8 if shots else 0)
            rows[videos[(phase + shot) % count].name].append(
                Segment(start, start + (8 if shots else length), f"p{phase}")
            )
    named = [{"name": f"p{phase}", "atoms": [f"{phase}{atom}" for atom in "abc"]} for phase in range(phases)]
    Synthetic.phases = phases
    return {
        "videos": videos,
        "labels": {name: Timeline(name, tuple(own)) for name, own in rows.items()},
        "procedure": Procedure.parse({"ordered": True, "phases": named}, "synthetic"),
    }


def timed(name: str, work: Callable[[], Any]) -> Any:
    started = time.perf_counter()
    result = work()
    print(f"{time.perf_counter() - started:7.2f} s  {name}", flush=True)
    return result


def python_calls(scratch: Path) -> None:
    backbone = Synthetic()
    fitting, recognising = partial(fit, backbone=backbone), partial(recognize, backbone=backbone)
    fitting(**lesson(1, 30, 3, 1), steps=1)  # pays for the imports
    for count, seconds, phases, shots in [(1, 30, 3, 1), (3, 2400, 7, 1), (3, 2400, 7, 8), (3, 2 * HOUR, 50, 4)]:
        name = f"{count} x {seconds} s, {phases} phases, {shots} shots"
        model = timed(f"fit, {name}", partial(fitting, **lesson(count, seconds, phases, shots)))
        for length in (30,) if phases == 3 else (1.2 * HOUR, 2 * HOUR, 12 * HOUR) if shots > 1 else ():
            timed(f"  recognize, {length:.0f} s", partial(recognising, model, *recordings(1, length)))
        if shots == 8:
            (video,) = recordings(1, 2 * HOUR)
            timed("  recognize --dense, 2 h", partial(recognising, model, video, dense=True))
            timed("  recognize --online, 2 h", partial(recognising, model, video, online=True))
            for many in (5, 50):
                timed(
                    f"  predict, {many} x 40 min",
                    partial(predict, model, recordings(many, 2400), scratch, backbone=backbone),
                )
            timed("  suggest", partial(suggest, **lesson(count, seconds, phases, shots), backbone=backbone))
    timed("fit, 40 x 40 min, fully labelled", partial(fitting, **lesson(40, 2400, 7, None)))
    timed("fit, 500 x 40 min, 4 shots", partial(fitting, **lesson(500, 2400, 7, 4)))
    timed("suggest, 500 x 40 min, no labels", partial(suggest, recordings(500, 2400), backbone=backbone))
    paper = timed("fit --method paper, 8 shots", partial(fitting, **lesson(3, 2400, 7, 8), method="paper"))
    timed("  recognize, 2 h", partial(recognising, paper, *recordings(1, 2 * HOUR)))


def command_lines(scratch: Path) -> None:
    sample, adapter, results = render_sample(scratch), scratch / "site", scratch / "results"
    teaching = [sample.videos, "--labels", sample.labels, "--procedure", sample.procedure]
    recognize(fit(sample.videos, sample.labels, procedure=sample.procedure, steps=1), sample.unseen, dense=True)
    for words in (
        ["--help"],
        ["fit", *teaching, "--out", adapter],
        ["predict", adapter, sample.unseen, "--out", results],
        ["suggest", *teaching],
        ["score", results, "--labels", sample.truth],
        ["embed", sample.unseen],
        ["cache"],
    ):
        command = [sys.executable, "-m", "alf_surg", *words]
        timed(f"alf-surg {words[0]}", partial(subprocess.run, command, check=True, capture_output=True))


def main(commands: bool = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (command_lines if commands else python_calls)(Path(scratch))


if __name__ == "__main__":
    typer.run(main)
