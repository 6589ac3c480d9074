"""Decoding against a moving average whose window is tuned on the truth, on scores from other models.

    ALF_SURG_DATA=... python benchmarks/smoothing.py

The bypass scores are synthetic: noise on the real timelines of MultiBypass140, every fifth operation.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from alf_surg.core.procedure import Procedure
from alf_surg.labels.read import read_labels
from alf_surg.metrics.frames import accuracy, macro_f1
from alf_surg.metrics.segments import edit_score
from alf_surg.workflow import phase_order, smooth

DATA = Path(os.environ["ALF_SURG_DATA"])
WINDOWS = (1, 5, 11, 21, 41, 61, 91, 121, 181, 241, 361)
NOISES = {"mild flicker": (1, 0, 1), "flicker": (2, 0, 1), "flicker and drift": (1, 0.5, 20), "drift": (0.5, 0.5, 60)}
"""The flicker's size, the drift's, and how many seconds the drift remembers. The true phase scores 1."""

Cases = list[tuple[np.ndarray, np.ndarray]]


def simulated(center: str, procedure: Procedure, flicker: float, drift: float, memory: float) -> Cases:
    generator, kept, cases = np.random.default_rng(0), np.exp(-1 / memory), []
    timelines = read_labels(DATA / "labels/multibypass140/labels" / center / "labels_by70", procedure=procedure)
    for _, timeline in sorted(timelines.items())[::5]:
        truth = timeline.indices_at(np.arange(timeline.segments[0].start, timeline.end), procedure.names)
        quick, slow = generator.normal(size=(2, len(truth), len(procedure.names)))
        noise = flicker * quick + drift * lfilter([np.sqrt(1 - kept**2)], [1, -kept], slow, axis=0)
        cases.append((np.eye(len(procedure.names))[truth] + noise, truth))
    return cases


def sources() -> Iterator[tuple[str, Procedure, Cases]]:
    files = [np.load(path) for path in sorted((DATA / "predictions/mstcn").glob("*.npz"))]
    yield "MS-TCN logits", Procedure.load("cholecystectomy"), [(file["logits"], file["labels"]) for file in files]
    bypass = Procedure.load("gastric-bypass")
    for center in ("bern", "strasbourg"):
        for name, noise in NOISES.items():
            yield f"{center}, {name}", bypass, simulated(center, bypass, *noise)


def scores(cases: Cases, predictions: list[np.ndarray]) -> np.ndarray:
    pairs = [(truth, prediction) for (_, truth), prediction in zip(cases, predictions, strict=True)]
    return np.mean([[metric(*pair) for metric in (accuracy, macro_f1, edit_score)] for pair in pairs], 0)


def main() -> None:
    print("accuracy / F1 / edit score. The moving average gets its best window for each of the three.")
    for name, procedure, cases in sources():
        averaged = [
            scores(cases, [uniform_filter1d(logits, window, axis=0).argmax(1) for logits, _ in cases])
            for window in WINDOWS
        ]
        order = phase_order(procedure)
        decoded = scores(cases, [smooth(logits, np.arange(len(logits)), order)[0] for logits, _ in cases])
        shown = (" / ".join(f"{value:.1f}" for value in row) for row in (np.max(averaged, 0), decoded))
        print("{:32} moving average {}   decoded {}".format(name, *shown), flush=True)


if __name__ == "__main__":
    main()
