"""Whether frames and recordings are like anything that a site has shown."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from alf_surg.workflow.arrays import Floats
from alf_surg.workflow.evidence import DRIFT_SECONDS

STRANGE_FRAME = 6.0
"""A frame this far out is not of the inside of a body at all. Distances are in units of the site's variance."""
STRANGE_RECORDING = 1.45
"""A long recording is unfamiliar if its median frame is this far out."""
STRANGE_GLIMPSE = 2.0
"""The same for a moment's worth, which may be one odd view."""
GLIMPSE_SECONDS = 300.0
STALLED = 0.02
"""Or if, for half an operation's length, its view drifts by less than this."""


def strangeness(vectors: Floats, means: Floats, variance: float) -> Floats:
    """Each frame's squared distance from the nearest phase's mean, over the site's variance."""
    nearest = (np.square(means).sum(1) - 2 * (vectors @ means.T)).min(1)
    return (np.einsum("fd,fd->f", vectors, vectors) + nearest) / (variance + 1e-9)


def limit(seconds: float) -> float:
    """How far out the median frame of this much video may be."""
    return STRANGE_RECORDING + (STRANGE_GLIMPSE - STRANGE_RECORDING) / (1 + seconds / GLIMPSE_SECONDS)


def is_unfamiliar(distances: Floats, cell_seconds: float) -> bool:
    return not len(distances) or bool(np.median(distances) > limit(len(distances) * cell_seconds))


def has_stalled(cells: Floats, cell_seconds: float, variance: float, usual_seconds: float) -> bool:
    """Whether a long recording never moves on, as a loop or a frozen picture does and no operation does."""
    if len(cells) * cell_seconds < max(usual_seconds / 2, 10 * DRIFT_SECONDS):
        return False
    views = uniform_filter1d(cells, max(1, round(2 * DRIFT_SECONDS / cell_seconds)), axis=0)
    return bool(views.var(0).sum() < STALLED * variance)
