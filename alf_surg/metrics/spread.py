"""How much a score varies, over videos, phases or support sets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from alf_surg.metrics.frames import mean_defined


@dataclass(frozen=True)
class Spread:
    """A mean of percentages. One value alone has no deviation and no interval: they are NaN."""

    mean: float
    std: float
    """With n - 1."""
    low: float
    high: float
    """Student's 95% interval of the mean, kept within 0 and 100."""
    count: int


def spread(values: ArrayLike) -> Spread:
    """The spread of the values that are not NaN."""
    array = np.asarray(values, dtype=float)
    defined = array[~np.isnan(array)]
    mean, count = mean_defined(defined), len(defined)
    if count < 2:
        return Spread(mean, np.nan, np.nan, np.nan, count)
    std = float(defined.std(ddof=1))
    reach = float(stdtrit(count - 1, 0.975) * std / np.sqrt(count))
    return Spread(mean, std, max(0.0, mean - reach), min(100.0, mean + reach), count)
