"""Segmentation and detection on `polyps/`, from pre-trained and from random weights, against a constant guess.

    ALF_SURG_DATA=... python benchmarks/fprl_polyps.py ENCODER OUT [--steps N]

The guess is the centred ellipse, or the centred box, that scores best on the training pictures. Runs resume.
"""

import argparse
import os
import time
from itertools import product
from pathlib import Path

import numpy as np
from datasets import Dataset

from alf_surg import finetune
from alf_surg.data.polyps import load_box_folder, load_mask_folder
from alf_surg.fprl.downstream.pictures import read_image
from alf_surg.fprl.downstream.regions import Boxes, box_scores, dice

POLYPS = Path(os.environ["ALF_SURG_DATA"], "polyps")
SHAPES = list(product(np.arange(0.3, 0.95, 0.1), repeat=2))
"""Widths and heights, as shares of the picture."""


def ellipse_scores(rows: Dataset, shapes: list) -> list[dict[str, float]]:
    totals = np.zeros(len(shapes))
    for row in rows:
        mask = np.asarray(read_image(row["masks"][0]))[..., 0] > 127
        y, x = (np.linspace(-1, 1, side) for side in mask.shape)
        totals += [dice(mask, (x / width) ** 2 + (y[:, None] / height) ** 2 < 1) for width, height in shapes]
    return [{"dice": total / len(rows)} for total in totals]


def central_box_scores(rows: Dataset, shapes: list) -> list[dict[str, float]]:
    truths = [Boxes(row["boxes"], row["labels"]) for row in rows]
    sizes = [read_image(row["image"]).size * 2 for row in rows]
    boxes = [np.array([1 - width, 1 - height, 1 + width, 1 + height]) / 2 for width, height in shapes]
    return [box_scores(truths, [Boxes([(box * size).tolist()], [0], [1.0]) for size in sizes]) for box in boxes]


def report(task: str, start: str, scores: dict[str, float], minutes: str = "") -> None:
    print(f"| {task} | {start} | {', '.join(f'{name} {value:.1f}' for name, value in scores.items())} | {minutes} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=1000)
    options = parser.parse_args()

    print("| task | start | scores | CPU minutes |\n|---|---|---|---|")
    for task, data, guess, key in (
        ("segmentation", load_mask_folder(POLYPS), ellipse_scores, "dice"),
        ("detection", load_box_folder(POLYPS), central_box_scores, "f1"),
    ):
        best = SHAPES[np.argmax([scores[key] for scores in guess(data["train"], SHAPES)])]
        report(task, "constant guess", *guess(data["test"], [best]))
        for start, weights in {"random": {"size": "tiny"}, "pre-trained": {"encoder": options.encoder}}.items():
            began = time.process_time()
            scores = finetune(task, POLYPS, options.out / f"{task}-{start}", steps=options.steps, **weights).scores
            report(task, start, scores, f"{(time.process_time() - began) / 60:.1f}")
