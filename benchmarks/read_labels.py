"""How fast labels are read, beside Python's own parsers on the same files. Each time is the best of two.

python benchmarks/read_labels.py

MultiBypass140's 140 files are read too if ALF_SURG_DATA names the benchmark data.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from alf_surg.video.write import write_video


def best(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, setup="gc.enable()", number=1, repeat=2))


def compare(name: str, ours: Callable[[], object], peer: Callable[[], object]) -> float:
    seconds, baseline = best(ours), best(peer)
    print(f"{name:34} {seconds:6.2f} s, {seconds / baseline:5.1f} times the peer's {baseline:.3f} s")
    return seconds


def stretches(rows: int) -> str:
    lines = (f"op{row // 1000},{row % 1000 * 2.5},{(row % 1000 + 1) * 2.5},phase {row % 7}\n" for row in range(rows))
    return "video,start,end,phase\n" + "".join(lines)


def frames(rows: int) -> str:
    return "Frame\tPhase\n" + "".join(f"{row}\tphase {7 * row // rows}\n" for row in range(rows))


def tables(folder: Path) -> None:
    """The peer is `csv.DictReader`, which only splits the rows."""
    path = folder / "labels.csv"
    for make, delimiter in ((stretches, ","), (frames, "\t")):
        times = []
        for rows in (100_000, 1_000_000):
            path.write_text(make(rows))
            ours = partial(read_labels, path, options=LabelOptions(rate=25))
            times.append(compare(f"{rows:,} rows of {make.__name__}", ours, partial(_split, path, delimiter)))
        print(f"ten times the rows: {times[1] / times[0]:.1f} times as long")


def commands(folder: Path) -> None:
    """The peer is a Python that starts and imports NumPy."""
    write_video(folder / "op0.mp4", np.full((250, 120, 160, 3), 99, np.uint8), 25)
    (folder / "labels.csv").write_text(stretches(4))
    run = partial(subprocess.run, cwd=folder, capture_output=True, check=True)
    for words in (["labels", "labels.csv"], ["check", "op0.mp4", "--labels", "labels.csv"]):
        ours = partial(run, [sys.executable, "-m", "alf_surg", *words])
        compare(f"alf-surg {words[0]}", ours, partial(run, [sys.executable, "-c", "import numpy"]))


def multibypass140(root: Path) -> None:
    """The peer is `json.loads`."""
    paths = list(root.rglob("*.mp4.json"))
    name = f"{len(paths)} MultiBypass140 files"
    compare(name, partial(read_labels, root), lambda: [json.loads(path.read_bytes()) for path in paths])


def _split(path: Path, delimiter: str) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
        tables(Path(scratch))
    if "ALF_SURG_DATA" in os.environ:
        multibypass140(Path(os.environ["ALF_SURG_DATA"], "labels/multibypass140/labels"))
