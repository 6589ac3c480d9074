"""Whether `tiny` learns: pre-train it on some operations, with three seeds, and probe it frozen on others.

    ALF_SURG_DATA=... python benchmarks/fprl_learning.py train RUNS [--steps N] [--presets fprl random-masking ...]
    ALF_SURG_DATA=... python benchmarks/fprl_learning.py probe RUNS

The probe is logistic regression on single frames, fitted on three of the four `operations/` and scored on the fourth,
in turn, after centring each operation on its own mean. Runs resume.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from seeds import DATA, SEEDS, print_row, side_by_side
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from alf_surg import Embedder, Procedure, read_labels
from alf_surg.api.pretrain import DEFAULT_TEACHER, pretrain
from alf_surg.fprl.encoders import new_student
from alf_surg.metrics.frames import macro_f1
from alf_surg.video.find import find_recordings

PROCEDURE = Procedure.load("cholecystectomy")
ARCHIVE = [DATA / "condensed", DATA / "clips"]


def train(runs: Path, teacher: str, steps: int | None, preset: str, seed: int) -> None:
    if preset == "untrained":
        new_student("tiny", seed).save_pretrained(runs / f"{preset}-{seed}")
    else:
        pretrain(
            ARCHIVE, runs / f"{preset}-{seed}", size="tiny", teacher=teacher, preset=preset, steps=steps, seed=seed
        )


def left_out_f1(features: list[np.ndarray], phases: list[np.ndarray]) -> float:
    scores = []
    for tested in range(len(features)):
        others = [np.concatenate([*rows[:tested], *rows[tested + 1 :]]) for rows in (features, phases)]
        probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000))
        scores.append(macro_f1(phases[tested], probe.fit(*others).predict(features[tested])))
    return float(np.mean(scores))


def probe(backbone: str | Path) -> list[float]:
    recordings, embedder = find_recordings(DATA / "operations"), Embedder(backbone, precision="fp32", device="cpu")
    truth = read_labels(DATA / "operations/labels.csv", recordings, PROCEDURE)
    embedded = {video.name: embedder.embed(video, np.arange(0, video.duration, 4)) for video in recordings}
    features = [(one.vectors - one.vectors.mean(0)).numpy() for one in embedded.values()]
    phases = [truth[video].indices_at(one.times, PROCEDURE.names) for video, one in embedded.items()]
    return [left_out_f1(features, phases)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["train", "probe"])
    parser.add_argument("runs", type=Path)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--teacher", default=DEFAULT_TEACHER)
    parser.add_argument("--presets", nargs="*", default=["untrained", "fprl", "random-masking", "top-k"])
    options = parser.parse_args()

    if options.stage == "train":
        side_by_side(train, product([options.runs], [options.teacher], [options.steps], options.presets, SEEDS))
    else:
        for preset in options.presets:
            print_row(preset, side_by_side(probe, [(options.runs / f"{preset}-{seed}",) for seed in SEEDS]))
        print_row("the teacher", side_by_side(probe, [(options.teacher,)]))
