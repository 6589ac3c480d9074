import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from alf_surg import Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.paper.episodes import MAX_QUERIES, Shots, gather_shots, sample_episode, split_folds
from alf_surg.stages import Operation


def numbered(recordings, length=8):
    """Shots whose frames all differ, from the recordings that are listed for each phase."""
    recordings = torch.tensor(recordings)
    return Shots(torch.arange(recordings.numel() * float(length)).view(*recordings.shape, length, 1), recordings)


def values(frames):
    return set(frames.flatten().tolist())


@given(st.floats(0, 100), st.floats(0.01, 200), st.sampled_from([0.25, 1, 5]))
def test_a_stretch_of_any_length_becomes_shots_inside_it(start, length, fps):
    labels = Timeline("op", (Segment(start, start + length, "A"),))
    times = labels.segments[0].times(fps)
    operation = Operation(Embeddings(times, torch.tensor(times)[:, None], times < 0, 300), labels)
    (shots,) = gather_shots([operation], ["A"], fps, 8).frames
    assert start - 1e-4 <= shots.min() and shots.max() < start + length + 1e-4
    assert (shots[1:, 0] > shots[:-1, -1]).all() and abs(len(shots) - length * fps / 8) <= 1


def test_blank_frames_are_left_out_unless_they_are_all_there_is():
    times = np.arange(16.0)
    labels = Timeline("op", (Segment(0, 8, "A"), Segment(8, 16, "B")))
    operation = Operation(Embeddings(times, torch.arange(16.0)[:, None], times >= 4, 16), labels)
    frames = gather_shots([operation], "AB", 1, 8).frames
    assert frames.flatten(1).tolist() == [[0, 0, 1, 1, 2, 2, 3, 3], list(range(8, 16))]


def test_many_shots_are_thinned_evenly():
    assert numbered([[0, 0, 1, 1, 2, 2], [3, 4, -1, -1, -1, -1]]).at_most(3).recordings.tolist() == [
        [0, 1, 2],
        [3, 4, -1],
    ]


def test_every_frame_is_asked_about_and_never_with_itself_or_its_recording_in_the_support():
    shots, generator = numbered([[0, 0, 1, 5], [2, -1, -1, -1], [1, 1, -1, -1]]), torch.Generator().manual_seed(0)
    asked = set()
    for episode in (sample_episode(fold, generator) for fold in split_folds(shots) for _ in range(10)):
        assert episode["shot_mask"].any(1).all()
        for query, phase in zip(episode["frames"], episode["labels"], strict=True):
            support = values(episode["shots"][phase][episode["shot_mask"][phase]])
            assert support <= values(shots.frames[phase][shots.mask[phase]]) - values(query)
            assert query.max() >= 16 or min(support) >= 16  # the first recording's two shots
            asked |= values(query)
    assert asked == values(shots.frames[shots.mask])


@pytest.mark.parametrize("length", [1, 8])
def test_of_many_phases_some_are_asked_about_at_a_time_and_all_in_the_end(length):
    fold, generator = next(split_folds(numbered([[0]] * 50, length))), torch.Generator().manual_seed(0)
    episodes = [sample_episode(fold, generator) for _ in range(30)]
    for episode in episodes:
        assert (episode["frames"][:, 0, 0] // length).tolist() == episode["labels"].tolist()
        assert (len(episode["labels"]), len(episode["shots"])) == (MAX_QUERIES, 50)
    assert len(torch.cat([episode["labels"] for episode in episodes]).unique()) == 50
