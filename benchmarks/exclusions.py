"""What is excluded from real operations, clean and with time that is not surgery added.

ALF_SURG_DATA=... python benchmarks/exclusions.py            recall and false alarms, from pictures alone
ALF_SURG_DATA=... python benchmarks/exclusions.py --padded   F1 and durations against the clean run
"""

import argparse
import csv
import os
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from sklearn.metrics import f1_score

import alf_surg
from alf_surg.core.timeline import Segment, Timeline, runs
from alf_surg.video.exclusions import NO_TISSUE, exclusions
from alf_surg.video.picture import Picture
from alf_surg.video.sketch import sketch, tissue

STEP, PADDING = 4, 150
"""The seconds between the operations' frames, and the frames in ten minutes."""
# Model-labelled from contact sheets: the first and last frame of each stretch outside the body. A view down a trocar
# that shows tissue counts as inside. The condensed operations' frames were picked for showing a tool, so have none.
OUTSIDE = {
    "video01": [(366, 368), (433, 433)],
    "video02": [(52, 52), (103, 109), (635, 641), (709, 709)],
    "video03": [(156, 159), (169, 171), (191, 194), (196, 197), (240, 245), (1275, 1279), (1334, 1337), (1457, 1457)],
    "video04": [(44, 45), (67, 67), (69, 69), (344, 347), (380, 380)],
    "video05": [(168, 171), (208, 211), (389, 394), (586, 586)],
}


def pictures_of(video: Path) -> list[Picture]:
    return [picture for _, picture in alf_surg.read_frames(video, 1 / STEP)]


def recall(data: Path) -> None:
    rows, longest = [], 0
    for video in sorted(data.glob("*/video*.mp4")):
        sketches = np.array([sketch(picture) for picture in pictures_of(video)])
        outside, excluded = np.zeros((2, len(sketches)), bool)
        for first, last in OUTSIDE.get(video.stem, ()):
            outside[first : last + 1] = True
        for stretch in exclusions(STEP * np.arange(len(sketches), dtype=float), sketches, STEP * len(sketches)):
            excluded[int(stretch.start // STEP) : int(stretch.end // STEP)] = True
        wrong = excluded & ~outside
        longest = max([longest, *(past - first for first, past in runs(wrong) if wrong[first])])
        rows.append([outside, excluded, tissue(sketches) < NO_TISSUE])
    outside, excluded, alone = np.concatenate(rows, axis=1)
    for name, flagged in {"excluded": excluded, "from one picture alone": alone}.items():
        found, false = (f"{flagged[among].sum()} of {among.sum()}" for among in (outside, ~outside))
        print(f"{name}: {found} frames outside the body, {false} inside")
    print(f"longest surgery excluded: {STEP * longest} s")


def generated(source: str) -> list[Picture]:
    with av.open(source, format="lavfi") as file:
        frames = zip(range(PADDING), file.decode(video=0), strict=False)
        return [frame.to_ndarray(format="rgb24", width=250, height=250) for _, frame in frames]


def variants(pictures: list[Picture]) -> Iterator[tuple[str, list[Picture | None], np.ndarray]]:
    """Each variant's frames, None where there is a gap, and the places of the operation's own among them."""
    own, middle = np.arange(len(pictures)), len(pictures) // 2
    yield "clean", [*pictures], own
    for name, source in {"black": "color=black", "colour bars": "smptebars"}.items():
        yield name, [*generated(source), *pictures, *generated(source)], own + PADDING
    for name, filler in {"frozen": pictures[middle - 1], "gap": None}.items():
        yield name, [*pictures[:middle], *[filler] * PADDING, *pictures[middle:]], own + PADDING * (own >= middle)
    yield "stereo", [np.concatenate([one, np.roll(one, 8, axis=1)])[::2] for one in pictures], own


def write(path: Path, pictures: list[Picture | None]) -> Path:
    with av.open(path, "w") as file:
        options = {"crf": "16", "preset": "ultrafast", "g": "32", "threads": "1"}
        stream = file.add_stream("libx264", Fraction(1, STEP), options, width=250, height=250)
        for number, picture in enumerate(pictures):
            if picture is not None:
                frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
                frame.pts = number
                file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def labeled(file: Path, **wanted: str) -> dict[str, Timeline]:
    found: dict[str, list[Segment]] = {}
    for row in csv.DictReader(file.read_text().splitlines()):
        if wanted.items() <= row.items():
            found.setdefault(row["video"], []).append(Segment(float(row["start"]), float(row["end"]), row["phase"]))
    return {name: Timeline(name, tuple(sorted(rows, key=lambda row: row.start))) for name, rows in found.items()}


def padded(operations: Path, folder: Path) -> None:
    """Each operation is left out of a fit on four shots a phase."""
    videos = sorted(operations.glob("*.mp4"), key=lambda video: video.stat().st_size)
    for video in videos:
        shots = labeled(operations / "shots.csv", left_out=video.stem, shots="4", seed="0")
        others = [other for other in videos if other != video]
        model = alf_surg.fit(others, labels=shots, procedure="cholecystectomy", fps=1 / STEP, estimate=False)
        phases, pictures = model.config.phases, pictures_of(video)
        truth = labeled(operations / "labels.csv")[video.stem].indices_at(STEP * np.arange(len(pictures)), phases)
        seconds = {}
        for name, frames, own in variants(pictures):
            timeline = alf_surg.recognize(model, write(folder / f"{video.stem} {name}.mp4", frames))
            said = timeline.indices_at(STEP * own, phases)
            f1 = 100 * f1_score(truth, said, labels=np.union1d(truth, said[said >= 0]), average="macro")
            seconds[name] = np.array([timeline.durations().get(phase, 0) for phase in phases])
            moved = np.abs(seconds[name] - seconds["clean"]).max()
            print(f"{video.stem}  {name:12} F1 {f1:.1f}, no duration moves by more than {moved:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--padded", action="store_true")
    data = Path(os.environ["ALF_SURG_DATA"])
    if not parser.parse_args().padded:
        return recall(data)
    with tempfile.TemporaryDirectory() as folder:
        padded(data / "operations", Path(folder))


if __name__ == "__main__":
    main()
