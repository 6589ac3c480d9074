"""Review by questions, with a simulated person."""

import numpy as np
import pytest

from alf_surg import NOT_SURGERY, AlfSurgError, Review, Segment, Timeline, fit, read_labels, recognize, score
from alf_surg.labels.write import to_csv


@pytest.fixture(scope="module")
def truth(sample):
    """Not what the model sees: every boundary is 5 s later."""
    rows = read_labels(sample.truth)["operation4"].segments
    starts = [0, *(row.start + 5 for row in rows[1:]), rows[-1].end]
    return Timeline("operation4", tuple(Segment(*starts[i : i + 2], row.phase) for i, row in enumerate(rows)))


@pytest.fixture
def review(adapter, sample):
    return Review(adapter, sample.unseen)


def phase_at(timeline, moment):
    return next(row.phase for row in timeline if row.start <= moment < row.end)


def test_answers_overrule_a_sure_model_and_the_questions_end(review, truth):
    before, open_before, asked = score(review.timeline, truth).f1, review.open_seconds, []
    while (moment := review.next()) is not None:
        assert review.next() == moment and len(asked) < 40
        asked.append(moment)
        review.answer(moment, phase_at(truth, moment))
    assert before < 90 < 96 < score(review.timeline, truth).f1 and review.open_seconds < open_before / 4
    assert all(phase_at(review.timeline, moment) == phase_at(truth, moment) for moment in asked)


def test_an_answer_can_be_taken_back(review):
    moment, timeline = review.next(), review.timeline
    review.answer(moment, "rinsing")
    assert review.labels.segments == (Segment(moment, moment + 1, "Rinsing"),)
    review.undo()
    assert (review.next(), review.timeline, review.labels.segments) == (moment, timeline, ())
    with pytest.raises(AlfSurgError, match="no answer"):
        review.undo()


def test_i_cannot_tell_is_no_label_and_not_surgery_is_one(review):
    review.answer(moment := review.next(), None)
    assert review.next() != moment and not review.labels.segments
    review.answer(0, NOT_SURGERY)
    assert review.timeline.excluded[0].reason == NOT_SURGERY and review.timeline.segments[0].start >= 1


def test_an_answer_that_contradicts_its_neighbours_is_asked_again_once(review, truth):
    for moment in (5, 40, 50, 130):
        review.answer(moment, phase_at(truth, moment))
    review.answer(45, "Rinsing")
    assert review.next() == 45
    review.answer(45, "Rinsing")
    assert review.next() != 45 and phase_at(review.timeline, 45) == "Rinsing"


@pytest.mark.parametrize(("moment", "phase"), [(-1, "Rinsing"), (140, "Rinsing"), (np.nan, "Rinsing"), (3, "Rinsng")])
def test_a_bad_answer_is_refused_and_changes_nothing(review, moment, phase):
    with pytest.raises(AlfSurgError):
        review.answer(moment, phase)
    assert not review.labels.segments


def test_answers_are_labels_for_predicting_and_fitting(review, adapter, sample, tiny_backbone, truth, tmp_path):
    for row in truth:
        review.answer(row.start + row.duration / 3, row.phase)
    (file := tmp_path / "answers.csv").write_text(to_csv([review.labels]))
    assert recognize(adapter, sample.unseen, labels=file).durations() == pytest.approx(
        review.timeline.durations(), abs=2
    )
    model = fit(sample.unseen, file, procedure=sample.procedure, backbone=tiny_backbone)
    assert score(recognize(model, sample.unseen), sample.truth).f1 > 90


def test_two_answers_that_differ_and_both_contradict_get_a_third_question(review, truth):
    for moment in (5, 40, 50, 100, 130):
        review.answer(moment, phase_at(truth, moment))
    asked_again = []
    for phase in ("Rinsing", "Bagging", "Rinsing"):
        review.answer(45, phase)
        asked_again.append(review.next() == 45)
    assert asked_again == [True, True, False]
