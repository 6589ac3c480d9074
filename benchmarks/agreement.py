"""What the fast defaults cost on the benchmark, and whether an adapter gives the same where the fast path differs.

ALF_SURG_DATA=... python benchmarks/agreement.py
"""

from functools import partial

import numpy as np
import torch
from operations import FPS, PROCEDURE, Run, benchmark_runs, data_folder

from alf_surg import Embedder, Timeline, fit, recognize, score
from alf_surg.core.timeline import sample_times
from alf_surg.embedding.precision import MEASURED
from alf_surg.video.find import find_recordings


def cosines(backbone: str) -> torch.Tensor:
    """Between the default precision and fp32, on every frame of the benchmark's operations."""
    recordings = find_recordings(data_folder() / "operations")
    fast, exact = (
        torch.cat([embedder.embed(one, sample_times(one.duration, FPS)).vectors for one in recordings])
        for embedder in (Embedder(backbone), Embedder(backbone, precision="fp32"))
    )
    return torch.cosine_similarity(fast, exact)


def agreement(first: Timeline, second: Timeline) -> float:
    times = sample_times(first.end, FPS)
    return 100 * float(np.mean(first.indices_at(times, first.phases) == second.indices_at(times, first.phases)))


def measure(run: Run, fast: Embedder, exact: Embedder) -> tuple[float, float, float, float]:
    """F1 in dense fp32 and by default; then for each adapter, how its answers agree between the two paths."""
    (video,) = run.tests
    teach = partial(fit, run.support, run.labels, procedure=PROCEDURE, fps=FPS, steps=0, estimate=False)
    scores, agreements = [], []
    for home, away in ((exact, fast), (fast, exact)):
        model = teach(backbone=home, dense=home is exact)
        here, there = (recognize(model, video, backbone=path, dense=home is exact) for path in (home, away))
        scores.append(score(here, run.truth[video.name]).f1)
        agreements.append(agreement(here, there))
    return scores[0], scores[1], agreements[0], agreements[1]


def report(name: str, results: list[tuple[float, float, float, float]]) -> None:
    table = np.array(results)
    slow, quick, same = table[:, 0].mean(), table[:, 1].mean(), table[:, 2:]
    print(
        f"{name}: F1 {slow:.1f} in dense fp32, {quick:.1f} by default; "
        f"agreement {same.mean():.2f}% (median {np.median(same):.2f}, lowest {same.min():.2f})",
        flush=True,
    )


if __name__ == "__main__":
    paths, everything = (Embedder(), Embedder(precision="fp32")), []
    print(f"The default here is {paths[0].precision}.")
    for backbone in MEASURED["x86"]:
        found = cosines(backbone)
        print(f"{backbone}: cosine {found.mean():.4f}, lowest {found.min():.4f}, of {len(found)} frames", flush=True)
    for shots in (1, 4, 8):
        results = [measure(run, *paths) for run in benchmark_runs(shots)]
        report(f"{shots} shots", results)
        everything += results
    report("all", everything)
