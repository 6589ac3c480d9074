"""The order of phases, for scores from any model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d

from alf_surg.core.arrays import Floats, Indices
from alf_surg.core.errors import AlfSurgError
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.emission import Observed, measure_snr, to_emissions
from alf_surg.workflow.hmm import HMM, likeliest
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
        trellis, _ = observed.forward(to_emissions(pooled, snr, cells.seconds, settings)[:, None], hmm)
        beliefs = trellis.beliefs()[:, 0]
    paths = trellis.draw(settings.draws, np.random.default_rng(0))
    choice = cells.place(likeliest(beliefs, paths, settings.present_share), values)
    return choice, beliefs[cells.of_frame, choice]
