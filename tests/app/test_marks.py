"""Editing stretches, against painting a list of seconds."""

from hypothesis import given
from hypothesis import strategies as st

from alf_surg.app.marks import confirm, merge, paint
from alf_surg.core.timeline import Segment

stretches = st.builds(
    lambda start, length, phase, confidence: Segment(start, start + length, phase, confidence),
    st.integers(0, 20),
    st.integers(1, 10),
    st.sampled_from("abc"),
    st.sampled_from([None, 0.5]),
)


@given(st.lists(st.tuples(st.booleans(), stretches), max_size=8))
def test_edits_match_painting_second_by_second(edits):
    marks, seconds = (), {}
    for confirming, stretch in edits:
        marks = (confirm if confirming else paint)(marks, stretch)
        for second in range(stretch.start, stretch.end):
            if not confirming:
                seconds[second] = (stretch.phase, stretch.confidence)
            elif second not in seconds or seconds[second][1] is not None:
                seconds[second] = (stretch.phase, None)
    covered = [(second, (mark.phase, mark.confidence)) for mark in marks for second in range(mark.start, mark.end)]
    assert covered == sorted(seconds.items())


def test_an_uploaded_guess_does_not_replace_a_persons_label():
    marks = (Segment(10, 20, "a"), Segment(20, 25, "a", 0.9), Segment(30, 40, "a"))
    merged = merge(marks, (Segment(0, 30, "b", 0.5), Segment(30, 35, "c")))
    assert [(mark.start, mark.end, mark.phase, mark.confidence) for mark in merged] == [
        (0, 10, "b", 0.5),
        (10, 20, "a", None),
        (20, 30, "b", 0.5),
        (30, 35, "c", None),
        (35, 40, "a", None),
    ]
