import numpy as np
import pytest

from alf_surg import AlfSurgError, Procedure, Segment, Timeline
from alf_surg.core.procedure import BUILT_IN
from alf_surg.metrics.frames import accuracy
from alf_surg.metrics.segments import edit_score
from alf_surg.workflow import phase_order, smooth

CHOLECYSTECTOMY = Procedure.load("cholecystectomy")


def letters(ordered):
    return Procedure.parse({"ordered": ordered, "phases": [{"name": name} for name in "ABCD"]}, "")


def seen(phases):
    """Three recordings with a short label for each phase, in this order."""
    return [Timeline("op", tuple(Segment(100 * i, 100 * i + 8, phase) for i, phase in enumerate(phases)))] * 3


def likeliest_route(order):
    route = [order.start.argmax()]
    while len(route) < 10 and order.moves[route[-1]].max() > order.end[route[-1]]:
        route.append(order.moves[route[-1]].argmax())
    return "".join("ABCD"[phase] for phase in route)


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_order_is_a_distribution_that_forbids_nothing(name):
    start, moves, end = phase_order(Procedure.load(name))
    np.testing.assert_allclose([start.sum(), *(moves.sum(1) + end)], 1)
    assert (moves + np.eye(len(start)) > 0).all() and not moves.diagonal().any()


def test_with_no_order_given_none_is_assumed():
    start, moves, _ = phase_order(letters(ordered=False))
    assert np.ptp(start) < 1e-9 and np.ptp(moves[~np.eye(4, dtype=bool)]) < 1e-9


def test_labels_give_an_order_and_overrule_the_files():
    assert likeliest_route(phase_order(letters(ordered=True))) == "ABCD"
    assert likeliest_route(phase_order(letters(ordered=True), seen("ACBD"))) == "ACBD"
    assert likeliest_route(phase_order(letters(ordered=False), seen("DBAC"))) == "DBAC"


def test_the_file_says_what_may_be_left_out_or_swapped():
    start, moves, _ = phase_order(CHOLECYSTECTOMY)
    assert min(start[1], moves[3, 5], moves[5, 4], moves[4, 6]) > 0.1
    assert max(start[2], moves[1, 3], moves[3, 1]) < 0.02


@pytest.mark.parametrize("route", [(0, 1, 2, 3, 4, 5, 6), (1, 2, 3, 5, 4, 6), (3,), (6, 3, 0, 3, 1)])
@pytest.mark.parametrize(("fps", "scale"), [(0.5, 1), (5, 100)])
def test_strong_evidence_overrules_the_order_at_any_rate_and_scale(route, fps, scale):
    truth = np.repeat(route, int(200 * fps))
    scores = scale * (np.eye(7)[truth] + np.random.default_rng(0).normal(0, 0.6 * fps**0.5, (len(truth), 7)))
    choice, _ = smooth(scores, np.arange(len(truth)) / fps, phase_order(CHOLECYSTECTOMY))
    assert edit_score(truth, choice) == 100 and accuracy(truth, choice) > 98


def test_scores_of_the_wrong_shape_are_refused():
    with pytest.raises(AlfSurgError, match="one row of 7"):
        smooth(np.zeros((5, 3)), np.arange(5), phase_order(CHOLECYSTECTOMY))
