"""The first pass decodes little, and refining makes up for what it skipped."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alf_surg
from alf_surg.embedding.embedder import Embedder
from alf_surg.model.sampling import cheap_times
from alf_surg.video.container import VideoFile
from alf_surg.video.find import find_recording
from alf_surg.video.frames import frames_at
from alf_surg.video.survey import survey
from tests.video.clips import number_of, remux, write_clip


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


def test_few_frames_give_the_dense_result_whatever_is_cached(adapter, sample, tmp_path, monkeypatch):
    video = remux(sample.unseen, tmp_path / "op.ts", slower=2)
    asked, embed = set(), Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda *arguments: asked.update(arguments[2]) or embed(*arguments))
    cold, embedded = alf_surg.recognize(adapter, video), len(asked)
    dense = alf_surg.recognize(adapter, video, dense=True)
    assert embedded < 280 / 2
    assert len(asked) == 280
    assert [(row.phase, row.start) for row in cold] == [(row.phase, pytest.approx(row.start, abs=1)) for row in dense]
    assert alf_surg.recognize(adapter, video) == cold
