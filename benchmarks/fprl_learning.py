"""Whether `tiny` learns: pre-train it on some operations, and probe it frozen on others.

    ALF_SURG_DATA=... python benchmarks/fprl_learning.py OUT [--steps N] [--presets fprl random-masking ...]

The probe is logistic regression on single frames, fitted on three of the four `operations/` and scored on the fourth,
in turn. Its main form first centres each operation on its own mean, as `fit` does. Runs resume.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from alf_surg import pretrain
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import sample_times
from alf_surg.embedding.embedder import Embedder
from alf_surg.fprl.pretraining import new_student
from alf_surg.labels.read import read_labels
from alf_surg.metrics.frames import macro_f1
from alf_surg.video.find import find_recordings

DATA = Path(os.environ["ALF_SURG_DATA"])
PROCEDURE = Procedure.load("cholecystectomy")


def left_out_f1(features: list[np.ndarray], phases: list[np.ndarray]) -> list[float]:
    scores = []
    for tested in range(len(features)):
        others = [np.concatenate([*rows[:tested], *rows[tested + 1 :]]) for rows in (features, phases)]
        probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000))
        scores.append(macro_f1(phases[tested], probe.fit(*others).predict(features[tested])))
    return scores


def report(name: str, backbone: str | Path, minutes: str = "") -> None:
    recordings, embedder = find_recordings(DATA / "operations"), Embedder(backbone)
    truth = read_labels(DATA / "operations/labels.csv", recordings, PROCEDURE)
    embedded = {video.name: embedder.embed(video, sample_times(video.duration, 0.25)) for video in recordings}
    features = [embeddings.vectors.numpy() for embeddings in embedded.values()]
    phases = [truth[video].indices_at(embeddings.times, PROCEDURE.names) for video, embeddings in embedded.items()]
    centred, raw = left_out_f1([rows - rows.mean(0) for rows in features], phases), left_out_f1(features, phases)
    each = " / ".join(f"{score:.0f}" for score in centred)
    print(f"| {name} | {np.mean(centred):.1f} | {each} | {np.mean(raw):.1f} | {minutes} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--presets", nargs="*", default=["fprl", "random-masking", "alignment-only"])
    options = parser.parse_args()

    print("| encoder | F1 | by operation | F1 without centring | CPU minutes |\n|---|---|---|---|---|")
    for seed in range(3):  # pre-training starts from seed 0
        new_student("tiny", seed).save_pretrained(options.out / f"random-{seed}")
        report(f"random weights, seed {seed}", options.out / f"random-{seed}")
    for preset in options.presets:
        began = time.process_time()
        videos = [DATA / "condensed", DATA / "clips"]
        pretrain(videos, options.out / preset, size="tiny", preset=preset, steps=options.steps)
        report(preset, options.out / preset, f"{(time.process_time() - began) / 60:.1f}")
    report("the teacher, DINOv2-small", "facebook/dinov2-small")
