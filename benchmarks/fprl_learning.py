"""Whether `tiny` learns: pre-train it on some operations, with three seeds, and probe it frozen on others.

    ALF_SURG_DATA=... python benchmarks/fprl_learning.py train RUNS [--steps N] [--presets fprl random-masking ...]
    ALF_SURG_DATA=... python benchmarks/fprl_learning.py probe RUNS
    ALF_SURG_DATA=... python benchmarks/fprl_learning.py phases RUNS

The probe is logistic regression on single frames, fitted on three of the four `operations/` and scored on the fourth,
in turn, after centring each operation on its own mean. `unevenness` is the share of the saliency that would have to
move to make masking random. `phases` is the few-shot benchmark of `operations.py`, on three sets of shots. Runs resume.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from operations import PROCEDURE, embedded, fitted, fresh_runs, labeled_folder, reader
from safetensors.torch import load_file
from seeds import DATA, SEEDS, print_row, side_by_side
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from alf_surg import Embedder, score
from alf_surg.api.pretrain import DEFAULT_TEACHER, pretrain
from alf_surg.fprl.encoders import new_student
from alf_surg.fprl.footage import Footage
from alf_surg.fprl.presets import plan_for
from alf_surg.fprl.pretraining import PreTraining
from alf_surg.fprl.run import CHECKPOINT, Run
from alf_surg.fprl.teacher import load_teacher
from alf_surg.metrics.frames import macro_f1
from alf_surg.video.find import find_recordings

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


def unevenness(folder: Path, teacher: str, preset: str) -> float:
    if preset == "untrained":
        return 0.0
    plan = plan_for("tiny", preset)
    footage = Footage(find_recordings(ARCHIVE), plan.sampling)
    training = PreTraining(footage, load_teacher(teacher), plan, Run(folder))
    saved = {name.removeprefix("model/"): tensor for name, tensor in load_file(folder / CHECKPOINT).items()}
    training.model.eval().load_state_dict({name: saved[name] for name in training.model.state_dict()})
    inputs = training.to_inputs(footage.draw(16, np.random.default_rng(0)))
    saliency = training.model.masking(inputs["current"], inputs["teacher"]).saliency
    return 50 * (saliency - 1 / saliency.shape[-1]).abs().sum(-1).mean().item()


def probe(backbone: str | Path) -> float:
    (recordings, truth), embedder = labeled_folder("operations"), reader(Embedder(backbone, device="cpu"))
    frames = {video.name: embedded(video, embedder) for video in recordings}
    features = [(one.vectors - one.vectors.mean(0)).numpy() for one in frames.values()]
    phases = [truth[video].indices_at(one.times, PROCEDURE.names) for video, one in frames.items()]
    return left_out_f1(features, phases)


def few_shot_f1(backbone: str | Path) -> list[float]:
    """On `operations/` at 1 and 4 shots, and then on `long/`. It was pre-trained on `condensed/`."""
    embedder, means = Embedder(backbone, device="cpu"), []
    for folder, shots in product(("operations", "long"), (1, 4)):
        scores = []
        for run in fresh_runs(shots, range(130, 133)):
            if run.folder == folder:
                [test] = run.tests
                found = fitted(run, embedder).decode(embedded(test, reader(embedder)))
                scores.append(score(replace(found, video=test.name), run.truth[test.name]).f1)
        means.append(float(np.mean(scores)))
    return means


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["train", "probe", "phases"])
    parser.add_argument("runs", type=Path)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--teacher", default=DEFAULT_TEACHER)
    parser.add_argument("--presets", nargs="*", default=["untrained", "fprl", "random-masking"])
    options = parser.parse_args()

    if options.stage == "train":
        side_by_side(train, product([options.runs], [options.teacher], [options.steps], options.presets, SEEDS))
    elif options.stage == "phases":
        print_row("fprl", side_by_side(few_shot_f1, [(options.runs / f"fprl-{seed}",) for seed in SEEDS]))
    else:
        print("| encoder | F1 | unevenness, % |")
        for preset in options.presets:
            folders = [options.runs / f"{preset}-{seed}" for seed in SEEDS]
            uneven = side_by_side(unevenness, product(folders, [options.teacher], [preset]))
            print_row(preset, list(zip(side_by_side(probe, zip(folders)), uneven, strict=True)))
        print(f"| the teacher | {probe(options.teacher):.1f} | |")
