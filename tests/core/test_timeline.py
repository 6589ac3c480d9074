import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from alf_surg import Segment, Timeline
from alf_surg.core.timeline import clock, runs, sample_times


def test_gaps_and_unknown_phases_are_unlabeled_and_ends_are_excluded():
    timeline = Timeline("op", (Segment(1, 2, "A"), Segment(2, 3, "B"), Segment(5, 6, "C")))
    assert timeline.indices_at([0, 1, 2, 3, 4, 5, 6], ["A", "B"]).tolist() == [-1, 0, 1, -1, -1, -1, -1]
    assert Timeline("op", ()).indices_at([0], ["A"]).tolist() == [-1]


@given(st.lists(st.integers(0, 2)))
def test_runs_tile_their_values(values):
    spans = runs(values)
    assert [values[first] for first, past in spans for _ in range(first, past)] == values
    assert all(values[past - 1] != values[past] for _, past in spans[:-1])


def test_rates_share_their_times():
    assert sample_times(8, 0.25).tolist() == [0, 4]
    assert np.isin(sample_times(100, 1 / 3), sample_times(100, 3)).all()


def test_clock():
    assert [clock(seconds) for seconds in (0, 59.6, 3725)] == ["0:00", "1:00", "1:02:05"]
