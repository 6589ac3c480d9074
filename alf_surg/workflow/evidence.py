"""How much scores prove.

A score is taken to be `offset + signal (1 for the true phase) + noise`. The offset is the recording's own: its
patient, lens and light. The noise drifts, so a second of video proves far less than its frames would if each
were new.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from alf_surg.workflow.arrays import Floats

DRIFT_SECONDS = 60.0
"""Noise is measured on stretches this long, which is about how long one view lasts."""
SEEN_SECONDS = 120.0
"""A phase tells half of what it can about the offset once it has lasted this long."""
WORST_MARGIN = 2.0
"""No score counts as more than this many signals behind the best, so one odd view cannot outweigh many."""
PEAK_SECONDS = 20.0
"""A phase's own signal counts as much as the common one once it has lasted this long."""
HEDGES = 16
LEAST_NOISE = 0.1
"""In squared signals times seconds: even spotless scores take a moment to prove a change."""


class Clarity(NamedTuple):
    signal: float
    """How far a phase's score rises while the phase lasts."""
    noise: float
    """The variance of the noise's mean over a stretch, times the stretch's seconds."""

    @property
    def gain(self) -> float:
        """Log-likelihood for each unit of score and each second."""
        return self.signal / self.noise


def measure_clarity(scores: Floats, beliefs: Floats, step_seconds: float, *, offset: bool = True) -> Clarity:
    """Regress `steps phases` scores on what is believed of them. With an unknown `offset`, on their changes alone."""
    shown, believed = (values - values.mean(1, keepdims=True) for values in (scores, beliefs))
    if offset:
        shown, believed = shown - shown.mean(0), believed - believed.mean(0)
    scale = float(shown.std()) + 1e-9
    signal = max(float((shown * believed).sum() / (np.square(believed).sum() + 1e-9)), scale / 2)
    length = max(1, min(round(DRIFT_SECONDS / step_seconds), len(scores) // 8))
    totals = np.cumsum(np.vstack([np.zeros(scores.shape[1]), shown - signal * believed]), 0)
    stretches = (totals[length:] - totals[:-length]) / length
    noise = np.square(stretches).sum(1).mean() / (scores.shape[1] - 1) * length * step_seconds
    return Clarity(signal, max(float(noise), LEAST_NOISE * signal**2))


def to_evidence(scores: Floats, clarity: Clarity, step_seconds: float) -> Floats:
    """Log-likelihoods of the phases for one step of these scores."""
    behind = np.maximum(scores - scores.max(-1, keepdims=True), -WORST_MARGIN * clarity.signal)
    return behind * clarity.gain * step_seconds


def estimate_offset(seconds: Floats, totals: Floats, signal: float, caution: float) -> Floats:
    """A recording's offset, from the `seconds` believed of each phase and the `phases phases` scores summed over them.

    Each phase that was seen counts about once, however long it lasted. The plain mean would mistake a very long
    phase for the offset. `caution` more phases are imagined with no offset, which matters when few were seen.
    """
    residues = totals - seconds[:, None] * signal * (np.eye(len(seconds)) - 1 / len(seconds))
    votes = 1 / (seconds + SEEN_SECONDS)
    return votes @ residues / (votes @ seconds + caution + 1e-9)


def midpoints(seconds: Floats, totals: Floats, offset: Floats, signal: float) -> Floats:
    """Half of each phase's own signal, less their mean: a phase that shows faintly needs less to be believed."""
    peaks = (totals.diagonal() - seconds * offset + PEAK_SECONDS * signal) / (seconds + PEAK_SECONDS)
    return (peaks - peaks.mean()) / 2


def hedges(phases: int, size: float) -> Floats:
    """`batch phases` shifts that make each phase's score too high in half of the batch, and too low in the rest.

    An error that lasts a whole recording does not average out, so one decoding is far too sure of its boundaries.
    The mean belief over these shifts is not.
    """
    return size * linalg.hadamard(HEDGES)[:, 1 + np.arange(phases) % (HEDGES - 1)]
