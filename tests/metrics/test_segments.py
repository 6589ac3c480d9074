"""Segment scores against slow, frame-by-frame readings of their definitions."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alf_surg.metrics.segments import boundary_errors, edit_score, match_segments, segments_of


def stretches(*pairs):
    return np.repeat(*np.array(pairs).T)


def frame_sets(frames):
    return [(phase, {at for at, _ in run}) for phase, run in groupby(enumerate(frames), key=lambda pair: pair[1])]


timelines = st.lists(st.tuples(st.integers(0, 2), st.integers(1, 8)), min_size=1, max_size=8)


@given(timelines, timelines, st.sampled_from([0.1, 0.25, 0.5]))
def test_matches_follow_ms_tcn(true, predicted, overlap):
    truth = stretches(*true)
    prediction = np.resize(stretches(*predicted), len(truth))
    used = set()
    for phase, frames in frame_sets(prediction):
        ious = [(other == phase) * len(frames & known) / len(frames | known) for other, known in frame_sets(truth)]
        if max(ious) >= overlap:
            used.add(np.argmax(ious))
    found = match_segments(segments_of(truth), segments_of(prediction), overlap)
    assert found == (len(used), len(frame_sets(truth)), len(frame_sets(prediction)))


def test_edit_score_counts_order_and_not_length():
    assert edit_score([0, 0, 0, 1, 2], [0, 1, 1, 1, 2]) == 100
    assert edit_score([0, 0, 1, 1, 2], [0, 1, 0, 1, 2]) == pytest.approx(60)
    assert edit_score([0, -1, -1, 1], [0, 2, 0, 1]) == 100


def test_boundary_errors_are_to_the_nearest_start_of_the_new_phase():
    truth = stretches((0, 20), (1, 20), (2, 10), (-1, 5), (3, 5))
    prediction = stretches((1, 2), (0, 21), (1, 37))
    np.testing.assert_array_equal(boundary_errors(segments_of(truth), segments_of(prediction)), [3, np.nan])
