import numpy as np
import pytest
from scipy import stats

from alf_surg.metrics.spread import spread


def test_the_interval_is_students():
    values = [61.0, 70.5, 66.0, 58.0]
    found = spread([*values, np.nan])
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert (found.std, found.count) == (pytest.approx(stats.tstd(values)), 4)


def test_one_value_has_no_spread():
    assert np.isnan(spread([50]).std)
