from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.corpora.corpus import Corpus
from alf_surg.corpora.shots import Shot, as_timelines, draw_shots, load_shots, save_shots

STRETCHES = (Segment(0.5, 100, "A"), Segment(100, 333, "B"))
CORPUS = Corpus(
    name="toy",
    split="3/1",
    procedure=Procedure.from_names("AB"),
    splits={"train": ("a", "b", "c"), "test": ("d",)},
    timelines={name: Timeline(name, STRETCHES) for name in "abcd"},
    recordings={},
)


@given(
    shots=st.integers(1, 8), frames=st.sampled_from([4, 8, 16]), fps=st.sampled_from([0.7, 1, 3]), seed=st.integers()
)
def test_shots_are_true_apart_spread_and_from_training_only(shots, frames, fps, seed):
    drawn = draw_shots(CORPUS, shots, frames=frames, fps=fps, seed=seed)
    for stretch in STRETCHES:
        own = [shot for shot in drawn if shot.phase == stretch.phase]
        assert len(own) == shots
        assert all(stretch.start <= shot.start < shot.end <= stretch.end for shot in own)
        assert [shot.end - shot.start for shot in own] == pytest.approx([frames / fps] * shots)
        counts = Counter(shot.video for shot in own)
        assert "d" not in counts and max(counts.values()) - min(counts[name] for name in "abc") <= 1
    for timeline in as_timelines(drawn).values():
        assert all(before.end <= after.start for before, after in pairwise(timeline))


def test_a_seed_fixes_the_shots_and_fewer_are_part_of_more():
    assert draw_shots(CORPUS, 4, seed=1) == draw_shots(CORPUS, 4, seed=1) != draw_shots(CORPUS, 4, seed=2)
    assert set(draw_shots(CORPUS, 1, seed=1)) < set(draw_shots(CORPUS, 4, seed=1))


def test_short_stretches_come_last_and_a_shortage_is_named():
    with pytest.warns(AlfSurgWarning, match="only 3 of 4 shots"):
        drawn = draw_shots(CORPUS.keep(["A"]), 4, frames=200)
    assert sorted(drawn) == [Shot(name, 0.5, 100, "A") for name in "abc"]


def test_saved_shots_load_the_same(tmp_path):
    save_shots(drawn := draw_shots(CORPUS, 30, fps=3), tmp_path / "shots.csv")
    assert load_shots(tmp_path / "shots.csv", CORPUS) == drawn


@pytest.mark.parametrize(
    ("shot", "message"),
    [(Shot("d", 8, 16, "A"), "row 2: d is a test operation"), (Shot("a", 96, 104, "A"), "does not label that time")],
)
def test_shots_that_do_not_belong_are_refused(tmp_path, shot, message):
    save_shots([shot], tmp_path / "shots.csv")
    with pytest.raises(AlfSurgError, match=message):
        load_shots(tmp_path / "shots.csv", CORPUS)
