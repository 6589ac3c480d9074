"""How long a study of 500 made-up recordings takes to open, mark and report on, beside reading its CSVs.

python benchmarks/study.py
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from alf_surg import Procedure, Recording, Segment, Study, Timeline
from alf_surg.core.recording import Part
from alf_surg.study.comparison import Sample, difference

PROCEDURE = Procedure.load("gastric-bypass")


def make_study(folder: Path, count: int) -> None:
    """Operations of about two hours and twelve phases, each with a result and twenty answers, in two groups."""
    study, random, names = Study(folder), np.random.default_rng(0), PROCEDURE.names
    lengths = random.lognormal(6.3, 0.5, (count, len(names))).round()
    parts = [(Part(Path(f"case{number}.mp4"), seconds),) for number, seconds in enumerate(lengths.sum(1).tolist())]
    study.learn_phases(PROCEDURE)
    cases = study.add([Recording(part[0].path.stem, part, f"{number:032}") for number, part in enumerate(parts)])
    for case, seconds in zip(cases, lengths, strict=True):
        edges = np.cumsum([0, *seconds]).tolist()
        rows = tuple(map(Segment, edges, edges[1:], names, random.uniform(0.7, 1, len(names)).round(3).tolist()))
        result = Timeline("", rows, names, sampled_durations=seconds + random.normal(0, 20, (200, len(names))))
        moments = random.integers(case.duration - 1, size=20).tolist()
        answers = [
            (at, at + 1, names[index]) for at, index in zip(moments, result.indices_at(moments, names), strict=True)
        ]
        study.label({case.id: answers}, "Answers")
        study.save_result(case.id, result, "made up")
    (folder / "cases.csv").write_text("video,team\n" + "".join(f"case{n},{'AB'[n % 2]}\n" for n in range(count)))


def coverage(size: int, doubt: float, trials: int = 1000) -> float:
    """How often the interval holds the true difference of two medians, when each duration is off by about `doubt`."""
    random = np.random.default_rng(1)

    def group(median: float) -> Sample:
        seen = median * random.lognormal(0, 0.3, size) + random.normal(0, doubt, size)
        return Sample(seen, seen[:, None] + random.normal(0, doubt, (size, 200)))

    low, high = np.transpose([difference(group(900), group(1200))[1] for _ in range(trials)])
    return float(np.mean((low <= 300) & (high >= 300)))


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=500)
    with tempfile.TemporaryDirectory() as scratch:
        make_study(folder := Path(scratch), parser.parse_args().recordings)
        command = [sys.executable, "-m", "alf_surg", "report", scratch, "--cases", f"{scratch}/cases.csv"]
        tables, study = list(folder.glob("case[0-9]*.csv")), Study(folder)
        peer = seconds_of(lambda: [list(csv.DictReader(path.read_text().splitlines())) for path in tables])
        jobs: dict[str, Callable[[], object]] = {
            "Open and list": lambda: Study(folder).cases(),
            "`alf-surg report`, writing every page": lambda: subprocess.check_output(command),
            "`alf-surg report` again": lambda: subprocess.check_output(command),
            "One mark": lambda: study.mark("case0", 100, 130, PROCEDURE.names[3]),
        }
        print("| Work | Seconds | Times reading the CSVs |\n|---|---|---|")
        for name, job in jobs.items():
            print(f"| {name} | {(seconds := seconds_of(job)):.3f} | {seconds / peer:.1f} |")
    print("\n| Recordings a group | Doubt, s | Intervals that hold the truth |\n|---|---|---|")
    for size, doubt in ((2, 0), (3, 0), (4, 0), (6, 0), (12, 0), (30, 0), (12, 150), (12, 400)):
        print(f"| {size} | {doubt} | {coverage(size, doubt):.1%} |")


if __name__ == "__main__":
    main()
