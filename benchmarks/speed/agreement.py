"""What the fast defaults cost on the benchmark data, and whether an adapter gives the same on another machine's path.

ALF_SURG_DATA=... python benchmarks/speed/agreement.py
"""

import argparse
import csv
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from alf_surg import Segment, Timeline, fit, recognize
from alf_surg.api.score import score
from alf_surg.core.timeline import sample_times
from alf_surg.embedding.embedder import Embedder
from alf_surg.labels.read import read_labels
from alf_surg.video.find import find_recordings

FPS = 0.25
Labels = dict[str, Timeline]


def support_sets(table: Path) -> dict[tuple[str, int, int], Labels]:
    """The labels of each run, by the operation left out, the shots a phase and the seed."""
    rows = defaultdict(lambda: defaultdict(list))
    for row in sorted(csv.DictReader(table.read_text().splitlines()), key=lambda row: float(row["start"])):
        if row["left_out"] != "none":
            run = row["left_out"], int(row["shots"]), int(row["seed"])
            rows[run][row["video"]].append(Segment(float(row["start"]), float(row["end"]), row["phase"]))
    return {run: {name: Timeline(name, tuple(found)) for name, found in rows[run].items()} for run in sorted(rows)}


def agreement(first: Timeline, second: Timeline) -> float:
    times = sample_times(first.end, FPS)
    return 100 * float(np.mean(first.indices_at(times, first.phases) == second.indices_at(times, first.phases)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = parser.parse_args().seeds
    data = Path(os.environ["ALF_SURG_DATA"], "operations")
    recordings, truth = {one.name: one for one in find_recordings(data)}, read_labels(data / "labels.csv")
    fast, exact = Embedder(), Embedder(precision="fp32")
    results = defaultdict(list)
    for (left_out, shots, seed), labels in support_sets(data / "shots.csv").items():
        if seed >= seeds:
            continue
        others, video = [one for name, one in recordings.items() if name != left_out], recordings[left_out]
        options = {"procedure": "cholecystectomy", "fps": FPS, "seed": seed}
        by_default = recognize(fit(others, labels, backbone=fast, **options), video, backbone=fast)
        adapter = fit(others, labels, backbone=exact, dense=True, **options)
        at_home, elsewhere = (recognize(adapter, video, backbone=path, dense=True) for path in (exact, fast))
        scores = (score(timeline, truth[left_out]).f1 for timeline in (at_home, by_default))
        results[shots].append((*scores, agreement(at_home, elsewhere)))
    results["all"] = [run for runs in results.values() for run in runs]
    print(f"shots  F1 dense fp32  F1 default ({fast.precision})  agreement of one adapter on both: mean, lowest")
    for shots, runs in results.items():
        slow, quick, same = np.mean(runs, axis=0)
        print(f"{shots:>5}  {slow:13.1f}  {quick:17.1f}  {same:.2f}%, {min(run[2] for run in runs):.2f}%")


if __name__ == "__main__":
    main()
