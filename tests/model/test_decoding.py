"""A person's labels, and time that is not surgery, for every make of model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from alf_surg import NOT_SURGERY, AlfSurgError, Exclusion, Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.stages import Operation
from tests.model.conftest import MAKES, fitted, operations, recording


def padded(frames, at, seconds, reason="blank"):
    """With a stretch of something else put in."""
    vectors = torch.cat([frames.vectors[:at], torch.eye(12)[11].expand(seconds, 12), frames.vectors[at:]])
    times, excluded = np.arange(float(len(vectors))), (Exclusion(at, at + seconds, reason),) if reason else ()
    return Embeddings(times, vectors, times < 0, float(len(vectors)), excluded=excluded)


@settings(max_examples=25)
@given(st.sampled_from(list(MAKES)), st.booleans(), st.data())
def test_labels_hold_to_the_second_whatever_they_say(build, make, online, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, 2400), min_size=2, max_size=9, unique=True)))
    said = [(a / 10, b / 10, data.draw(st.sampled_from([*"ABC", NOT_SURGERY, None]))) for a, b in zip(cuts, cuts[1:])]  # noqa: B905, RUF007
    rows = tuple(Segment(*row) for row in said if row[2] in set("ABC"))
    labels = Timeline("op", rows, excluded=tuple(Exclusion(*row) for row in said if row[2] == NOT_SURGERY))
    frames = recording()[0].take(np.arange(0, 240, 4))
    timeline = build(make).decode(replace(frames, excluded=(Exclusion(50, 70, "frozen"),)), labels, online=online)
    for start, end, phase in (row for row in said if row[2]):
        assert set(timeline.indices_at(np.linspace(start, end - 0.01, 9), "ABC")) == {"ABC".find(phase)}
    assert all(a.end <= b.start for a, b in zip(timeline.segments, timeline.segments[1:], strict=False))
    for phase, (low, high) in timeline.intervals().items():
        assert sum(row.duration for row in rows if row.phase == phase) - 1e-6 <= low <= high <= 240


def test_a_label_moves_the_boundary_beside_it_and_comes_back_as_a_persons(build):
    timeline = build("workflow").decode(recording()[0], Timeline("op", (Segment(94, 97, "B"),)))
    assert [(row.start, row.phase) for row in timeline][1:] == [(94, "B"), (97, "B"), (160, "C")]
    assert [row.confidence is None for row in timeline] == [False, True, False, False]


def test_probabilities_are_those_of_the_timeline(model):
    timeline = model.decode(recording(noise=0.8)[0])
    assert timeline.probabilities.shape == (240, 3) and np.allclose(timeline.probabilities.sum(1), 1)
    assert (timeline.probabilities.argmax(1) == timeline.indices_at(timeline.times, timeline.phases)).all()


@pytest.mark.parametrize("at", [0, 50, 100, 240])
def test_a_long_break_belongs_to_no_phase_and_moves_nothing(build, at):
    model, frames = build("workflow"), recording()[0]
    timeline = model.decode(padded(frames, at, 600))
    assert timeline.durations() == model.decode(frames).durations()
    assert timeline.excluded == (Exclusion(at, at + 600, "blank"),)


def test_a_brief_interruption_stays_inside_its_phase(build):
    timeline = build("workflow").decode(padded(recording()[0], 50, 8))
    assert [(row.start, row.end) for row in timeline] == [(0, 108), (108, 168), (168, 248)] and timeline.excluded


def test_one_moment_of_no_surgery_takes_its_like_along(build):
    said = Timeline("op", (), excluded=(Exclusion(20, 21, NOT_SURGERY),))
    assert build("workflow").decode(padded(recording()[0], 0, 50, reason=None), said).segments[0].start == 50


def test_excluded_time_teaches_nothing_even_under_a_label(build):
    def interrupted(operation):
        first, *later = operation.labels
        rows = (replace(first, end=first.end + 10), *(replace(r, start=r.start + 10, end=r.end + 10) for r in later))
        return Operation(padded(operation.embeddings, 45, 10), Timeline(operation.labels.video, rows))

    torch.testing.assert_close(fitted([*map(interrupted, operations())]).state_dict(), build("workflow").state_dict())


def test_a_phase_that_is_a_blank_screen_is_learnt_and_one_that_lies_in_damage_is_named():
    def marked(reason):
        return [Operation(replace(one, excluded=(Exclusion(100, 160, reason),)), its) for one, its in operations()]

    assert [row.phase for row in fitted(marked("blank")).decode(marked("blank")[0].embeddings)] == ["A", "B", "C"]
    with pytest.raises(AlfSurgError, match="labels of B"):
        fitted(marked("damaged"))
