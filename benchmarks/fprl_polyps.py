"""Segmentation and detection on `polyps/`, from pre-trained and from random weights, against a constant guess.

    ALF_SURG_DATA=... python benchmarks/fprl_polyps.py ENCODER OUT [--steps N]

The guess is the centred ellipse, or the centred box, that scores best on the training pictures. Runs resume.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from datasets import Dataset
from seeds import DATA, SEEDS, print_row, side_by_side

from alf_surg.api.finetune import finetune
from alf_surg.data.polyps import load_box_folder, load_mask_folder
from alf_surg.fprl.downstream.detection import Boxes, box_scores
from alf_surg.fprl.downstream.segmentation import dice
from alf_surg.fprl.downstream.task import read_image

POLYPS = DATA / "polyps"
COLUMNS = ("dice", "f1", "map50", "map")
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


def constant_guess() -> list[float]:
    scores = {}
    for data, guess, key in (
        (load_mask_folder(POLYPS), ellipse_scores, "dice"),
        (load_box_folder(POLYPS), central_box_scores, "f1"),
    ):
        best = SHAPES[np.argmax([scores[key] for scores in guess(data["train"], SHAPES)])]
        scores |= guess(data["test"], [best])[0]
    return [scores[name] for name in COLUMNS]


def finetuned(options: argparse.Namespace, start: str, seed: int, task: str) -> dict[str, float]:
    weights = {"size": "tiny"} if start == "untrained" else {"encoder": options.encoder}
    out = options.out / f"{task}-{start}-{seed}"
    return finetune(task, POLYPS, out, steps=options.steps, seed=seed, **weights).scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=1000)
    options = parser.parse_args()

    starts = ("untrained", "pre-trained")
    jobs = product([options], starts, SEEDS, ("segmentation", "detection"))
    scores = iter(side_by_side(finetuned, jobs))
    print(f"| start | {' | '.join(COLUMNS)} |")
    for start in starts:
        both_tasks = [next(scores) | next(scores) for _ in SEEDS]
        print_row(start, [[row[name] for name in COLUMNS] for row in both_tasks])
    print_row("constant guess", [constant_guess()])
