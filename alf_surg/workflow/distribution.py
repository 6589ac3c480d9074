"""Whether frames and recordings are out of distribution: unlike anything that a site has shown."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from alf_surg.core.arrays import Floats
from alf_surg.workflow.settings import DistributionSettings
from alf_surg.workflow.site import Site


def distances(vectors: Floats, means: Floats, variance: float) -> Floats:
    """Each frame's squared distance from the nearest phase's mean, over the site's variance."""
    nearest = (np.square(means).sum(1) - 2 * (vectors @ means.T)).min(1)
    return (np.einsum("fd,fd->f", vectors, vectors) + nearest) / (variance + 1e-9)


def limit(seconds: float, settings: DistributionSettings) -> float:
    """How far out the median frame of this much video may be."""
    return settings.recording + (settings.glimpse - settings.recording) / (1 + seconds / settings.glimpse_seconds)


def is_far_out(of_cells: Floats, cell_seconds: float, settings: DistributionSettings) -> bool:
    return not len(of_cells) or bool(np.median(of_cells) > limit(len(of_cells) * cell_seconds, settings))


def has_stalled(cells: Floats, cell_seconds: float, site: Site) -> bool:
    """Whether a long recording never moves on, as a loop or a frozen picture does and no operation does."""
    if len(cells) * cell_seconds < max(float(site.seconds) / 2, 10 * site.settings.drift_seconds):
        return False
    views = uniform_filter1d(cells, max(1, round(2 * site.settings.drift_seconds / cell_seconds)), axis=0)
    return bool(views.var(0).sum() < site.settings.distribution.stalled * site.variance)
