"""The order of phases, for scores from any model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d

from alf_surg.core.arrays import Floats, Indices
from alf_surg.core.errors import AlfSurgError
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.emission import measure_snr, to_emissions
from alf_surg.workflow.hmm import HMM, RULED_OUT, forward_backward
from alf_surg.workflow.offline import Observed
from alf_surg.workflow.order import Order
from alf_surg.workflow.settings import HMMSettings


def smooth(
    scores: ArrayLike, times: ArrayLike, order: Order, settings: HMMSettings = HMMSettings()
) -> tuple[Indices, Floats]:
    """Each frame's phase and the belief in it, from `frames phases` logits on any scale and the frames' seconds.

    How much the scores prove is measured on the scores themselves, so there is nothing to tune.
    """
    values, seconds, phases = np.asarray(scores, float), np.asarray(times, float), len(order.start)
    if values.shape != (len(seconds), phases) or not np.isfinite(values).all() or (np.diff(seconds) <= 0).any():
        raise AlfSurgError(f"Scores must be finite, one row of {phases} for each time, and the times must rise.")
    cells = Cells.over(seconds, seconds[-1] - seconds[0], settings)
    pooled, filled = cells.pool(values, np.ones(len(values), bool))
    observed = Observed(pooled, filled, cells.seconds)
    hmm = HMM(order, np.full(phases, observed.duration / phases), settings.whole_cut, settings)

    window = max(1, min(round(settings.drift_seconds / cells.seconds), cells.size // 16))
    beliefs = np.eye(phases)[uniform_filter1d(pooled, window, axis=0).argmax(1)]
    for _ in range(settings.passes):
        snr = measure_snr(pooled[filled], beliefs[filled], cells.seconds, settings, offset=False)
        emissions = to_emissions(pooled, snr, cells.seconds, settings)[:, None]
        beliefs, _ = observed.decode(emissions, hmm)
    choice = cells.place(_choose(beliefs, emissions, hmm, cells.seconds), values)
    return choice, beliefs[cells.of_frame, choice]


def _choose(beliefs: Floats, emissions: Floats, hmm: HMM, step_seconds: float) -> Indices:
    """The likeliest phase at each step, but for a phase that probably occurs and is nowhere the likeliest.

    Belief in a brief phase is spread thin when its place is uncertain. It gets its expected length, around its peak.
    """
    choice, phases = beliefs.argmax(1), beliefs.shape[1]
    absent = np.setdiff1d(np.flatnonzero(beliefs.sum(0) > 0.5), choice)
    bans = RULED_OUT * np.eye(phases + 1)[[phases, *absent], :phases]
    free, *without = forward_backward(emissions + bans, hmm, step_seconds)[1]
    for phase in absent[np.exp(np.array(without) - free) < 0.5]:
        length = max(1, round(beliefs[:, phase].sum()))
        first = int(np.convolve(beliefs[:, phase], np.ones(length), "valid").argmax())
        choice[first : first + length] = phase
    return choice
