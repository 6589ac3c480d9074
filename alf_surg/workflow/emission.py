"""How much scores prove: the HMM's emission model.

A score is taken to be `offset + signal (1 for the true phase) + noise`. The offset is the recording's own: its
patient, lens and light. The noise drifts, so a second of video proves far less than its frames would if each
were new.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.timeline import UNLABELED
from alf_surg.workflow.hmm import HMM, RULED_OUT, Trellis, forward
from alf_surg.workflow.settings import HMMSettings


class Observed(NamedTuple):
    """A recording's cells."""

    scores: Floats
    usable: Flags
    """Cells that show nothing, or nothing known, prove nothing."""
    seconds: float
    """Of one cell."""
    labels: Indices | None = None
    """Phases to hold fixed; `UNLABELED` elsewhere."""
    vectors: Floats | None = None
    """The backbone's."""
    label_weights: Floats | float = -RULED_OUT
    """What it costs, in nats, to go against a cell's label."""

    @property
    def duration(self) -> float:
        return len(self.scores) * self.seconds

    @property
    def told(self) -> Floats:
        """`cells phases`: the labels as log-likelihoods."""
        labels = np.full(len(self.scores), UNLABELED) if self.labels is None else self.labels
        costs = self.label_weights * (labels != UNLABELED)
        return -costs[:, None] * (labels[:, None] != np.arange(self.scores.shape[1]))

    def forward(self, emissions: Floats, hmm: HMM) -> tuple[Trellis, float]:
        """The trellis of a `steps batch phases` batch of emissions, and the mean log-likelihood."""
        told = self.told[:, None]
        heard = self.usable[:, None, None] & (told.min(-1, keepdims=True) > RULED_OUT)
        trellis, log_likelihood = forward(emissions * heard + told, hmm, self.seconds)
        return trellis, float(log_likelihood.mean())


class SignalToNoise(NamedTuple):
    signal: float
    """How far a phase's score rises while the phase lasts."""
    noise: float
    """The variance of the noise's mean over a stretch, times the stretch's seconds."""

    @property
    def gain(self) -> float:
        """Log-likelihood for each unit of score and each second."""
        return self.signal / self.noise

    def noisiness(self, settings: HMMSettings) -> float:
        """1 unless the scores are so clear that a single cell is worth more than a nat."""
        return min(1, 1 / (self.gain * self.signal * settings.cell_seconds))


def measure_snr(
    scores: Floats, beliefs: Floats, step_seconds: float, settings: HMMSettings, *, offset: bool = True
) -> SignalToNoise:
    """Regress `steps phases` scores on what is believed of them. With an unknown `offset`, on their changes alone."""
    shown, believed = (values - values.mean(1, keepdims=True) for values in (scores, beliefs))
    if offset:
        shown, believed = shown - shown.mean(0), believed - believed.mean(0)
    scale = float(shown.std()) + 1e-9
    signal = max(float((shown * believed).sum() / (np.square(believed).sum() + 1e-9)), scale / 2)
    length = max(1, min(round(settings.drift_seconds / step_seconds), len(scores) // 8))
    totals = np.cumsum(np.vstack([np.zeros(scores.shape[1]), shown - signal * believed]), 0)
    stretches = (totals[length:] - totals[:-length]) / length
    noise = np.square(stretches).sum(1).mean() / (scores.shape[1] - 1) * length * step_seconds
    return SignalToNoise(signal, max(float(noise), settings.least_noise * signal**2))


def measure_confusion(scores: Sequence[Floats], beliefs: Sequence[Floats], signal: float) -> Floats:
    """`Site.confusion` from some recordings, each of which counts about once for each phase that it shows."""
    phases = beliefs[0].shape[1]
    totals, counts = np.zeros((phases, phases)), np.zeros((phases, 1))
    for shown, believed in zip(scores, beliefs, strict=True):
        weights = believed / (believed.sum(0) + 3)
        residues = (shown - shown.mean(1, keepdims=True)) / signal - (believed - 1 / phases)
        totals += weights.T @ (residues - np.average(residues, 0, weights.sum(1)))
        counts += weights.sum(0)[:, None]
    return totals / np.maximum(counts, 1)


def to_emissions(scores: Floats, snr: SignalToNoise, step_seconds: float, settings: HMMSettings) -> Floats:
    """Log-likelihoods of the phases for one step of these scores."""
    behind = np.maximum(scores - scores.max(-1, keepdims=True), -settings.worst_margin * snr.signal)
    return behind * snr.gain * step_seconds


def estimate_offset(seconds: Floats, totals: Floats, signal: float, shrinkage: float, settings: HMMSettings) -> Floats:
    """A recording's offset, from the `seconds` believed of each phase and the `phases phases` scores summed over them.

    Each phase that was seen counts about once, however long it lasted. The plain mean would mistake a very long
    phase for the offset. `shrinkage` more phases are imagined with no offset, which matters when few were seen.
    """
    residues = totals - seconds[:, None] * signal * (np.eye(len(seconds)) - 1 / len(seconds))
    votes = 1 / (seconds + settings.seen_seconds)
    return votes @ residues / (votes @ seconds + shrinkage + 1e-9)


def midpoints(seconds: Floats, totals: Floats, offset: Floats, signal: float, settings: HMMSettings) -> Floats:
    """Half of each phase's own signal, less their mean: a phase that shows faintly needs less to be believed."""
    prior = settings.peak_seconds
    peaks = (totals.diagonal() - seconds * offset + prior * signal) / (seconds + prior)
    return (peaks - peaks.mean()) / 2
