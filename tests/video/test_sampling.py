"""The first pass decodes little, and refining makes up for what it skipped."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alf_surg.core.timeline import Segment, Timeline, runs
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.model.sampling import cheap_times, refine
from alf_surg.video.container import VideoFile
from alf_surg.video.find import find_recording
from alf_surg.video.frames import frames_at
from alf_surg.video.survey import survey
from tests.video.clips import number_of, write_clip


@given(st.lists(st.floats(0, 600)), st.sampled_from([4.0, 8.0]))
def test_cheap_times_cover_the_recording_and_do_not_crowd_it(keys, spacing):
    times = cheap_times(np.arange(500.0), np.unique(keys), spacing)
    assert (times[0], times[-1] + spacing > 499) == (0, True)
    assert 0.75 * spacing <= np.diff(times).min() <= np.diff(times).max() <= 1.5 * spacing


@pytest.mark.parametrize(("interval", "decoded"), [(25, 5), (250, 4), (48, 1 + 9 + 17 + 25 + 33), (999, 801)])
def test_cheap_times_decode_little(tmp_path, monkeypatch, interval, decoded):
    options = {"g": str(interval), "preset": "ultrafast"}
    recording = find_recording(write_clip(tmp_path / "op.mp4", 950, options=options))
    times, packets, plain = cheap_times(np.arange(38.0), survey(recording).key_frames, 8), [], VideoFile.decode
    monkeypatch.setattr(VideoFile, "decode", lambda video, one: packets.append(one) or plain(video, one))
    assert [number_of(picture) for _, picture in frames_at(recording, times)] == (25 * times).tolist()
    assert len(list(filter(None, packets))) <= decoded


class Reader:
    """Stands in for a model that reads each frame's phase without fail, and needs a frame in every four."""

    window = 1
    config = SimpleNamespace(fps=1, first_stride=2, refinements=4, refine_below=0.6)
    decoder = SimpleNamespace(stride=lambda fps, duration: 4)

    def score(self, frames):
        return frames.vectors

    def decode(self, frames, labels, scores):
        edges, phases = [*frames.times, frames.duration], scores[:, 0]
        segments = tuple(Segment(edges[first], edges[past], str(phases[first])) for first, past in runs(phases))
        return Timeline("", segments, times=frames.times, probabilities=np.ones((len(frames), 1)))


@given(st.lists(st.integers(30, 300), min_size=2, max_size=7), st.sampled_from([1, 4.8, 10, 60]))
def test_few_frames_find_every_change_to_the_second(lengths, interval):
    ends, asked = np.cumsum(lengths), set()

    def embed(times):
        asked.update(times)
        return Embeddings(times, np.searchsorted(ends, times, "right")[:, None], np.zeros(len(times), bool), ends[-1])

    *_, timeline = refine(Reader(), ends[-1], embed, key_frames=np.arange(0, ends[-1], interval))
    assert [row.end for row in timeline] == ends.tolist()
    assert asked <= set(range(ends[-1]))
    assert len(asked) < ends[-1] / 6 + 10 * len(lengths)
