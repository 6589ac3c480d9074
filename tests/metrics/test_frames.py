"""Frame scores against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from alf_surg.metrics.frames import Absent, accuracy, confusion, macro_f1, phase_f1, phase_scores

PHASES = 5
frames = st.lists(st.tuples(st.integers(0, PHASES - 1), st.integers(-1, PHASES - 1), st.integers(1, 9)), min_size=1)


@given(frames)
def test_scores_equal_scikit_learns(rows):
    truth, prediction, weights = np.array(rows).T
    seen = sorted({*truth, *prediction} - {-1})
    options = {"labels": seen, "average": None, "sample_weight": weights, "zero_division": 0}
    scores = np.array(phase_scores(confusion(truth, prediction, PHASES, weights)))
    expected = metrics.precision_recall_fscore_support(truth, prediction, **options)[:3]
    assert scores[:, seen] / 100 == pytest.approx(
        np.array([*expected, metrics.jaccard_score(truth, prediction, **options)])
    )
    assert np.isnan(np.delete(scores, seen, axis=1)).all()
    assert accuracy(truth, prediction) == pytest.approx(100 * metrics.accuracy_score(truth, prediction))


@pytest.mark.parametrize(("rule", "expected"), [(Absent.SEEN, 55.56), (Absent.TRUE, 83.33), (Absent.ALL, 23.81)])
def test_the_three_rules_for_absent_phases(rule, expected):
    assert macro_f1([0, 0, 1, 1], [0, 0, 1, 2], 7, rule) == pytest.approx(expected, abs=0.01)


def test_unlabeled_frames_are_not_scored_and_unpredicted_ones_are_wrong():
    assert accuracy([-1, 0, 0, 1], [2, 0, -1, 1]) == pytest.approx(200 / 3)
    np.testing.assert_allclose(phase_f1([-1, 0, 0, 1], [2, 0, -1, 1], 3), [200 / 3, 100, np.nan])
