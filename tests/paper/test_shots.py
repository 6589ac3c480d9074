import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from alf_surg import Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.paper.shots import MAX_QUERIES, Shots, gather_shots, plan_chunks, sample_episode
from alf_surg.stages import Operation


@given(st.floats(0, 100), st.floats(0.01, 200), st.sampled_from([0.25, 1, 5]))
def test_a_stretch_of_any_length_becomes_shots_inside_it(start, length, fps):
    (shots,) = plan_chunks([Timeline("op", (Segment(start, start + length, "A"),))], ["A"], fps, 8)
    times = np.concatenate([shot.times for shot in shots])
    assert start - 1e-4 <= times.min() and times.max() < start + length + 1e-4
    assert len(set(times)) == len(times) and abs(len(shots) - length * fps / 8) <= 1


def test_blank_frames_are_left_out_unless_they_are_all_there_is():
    times = np.arange(16.0)
    labels = Timeline("op", (Segment(0, 8, "A"), Segment(8, 16, "B")))
    operation = Operation(Embeddings(times, torch.arange(16.0)[:, None], times >= 4, 16), labels)
    frames = gather_shots([operation], plan_chunks([labels], "AB", 1, 8), 8).frames
    assert frames.flatten(1).tolist() == [[0, 0, 1, 1, 2, 2, 3, 3], list(range(8, 16))]


def test_an_episodes_query_is_never_in_its_support():
    frames, counts = torch.arange(3 * 4 * 8.0).view(3, 4, 8, 1), torch.tensor([4, 1, 2])
    shots, generator = Shots(frames, torch.arange(4) < counts[:, None]), torch.Generator().manual_seed(0)
    for _ in range(20):
        episode = sample_episode(shots, generator)
        for phase, count in enumerate(counts):
            query = set(episode["frames"][phase].flatten().tolist())
            support = set(episode["shots"][phase][episode["shot_mask"][phase]].flatten().tolist())
            assert query and support and not query & support
            assert query | support == set(frames[phase, :count].flatten().tolist())


def test_of_many_phases_some_are_asked_about_at_a_time_and_all_in_the_end():
    frames = torch.arange(50.0).view(50, 1, 1, 1).expand(50, 2, 8, 1)
    shots, generator = Shots(frames, torch.ones(50, 2, dtype=torch.bool)), torch.Generator().manual_seed(0)
    episodes = [sample_episode(shots, generator) for _ in range(30)]
    for episode in episodes:
        assert episode["frames"][:, 0, 0].tolist() == episode["labels"].tolist()
        assert (len(episode["labels"]), len(episode["shots"])) == (MAX_QUERIES, 50)
    assert len(torch.cat([episode["labels"] for episode in episodes]).unique()) == 50
