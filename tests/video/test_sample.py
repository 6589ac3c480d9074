"""The synthetic operations."""

import av

from alf_surg.core.procedure import Procedure
from alf_surg.labels.read import read_labels
from alf_surg.video.find import find_recordings


def test_the_truth_covers_each_operation_in_the_procedures_order(sample):
    recordings = find_recordings([sample.videos, sample.unseen])
    truth = read_labels(sample.truth, recordings)
    assert len(recordings) == 4
    for recording in recordings:
        assert sum(truth[recording.name].durations().values()) == recording.duration
        assert tuple(truth[recording.name].durations()) == Procedure.load(sample.procedure).names


def test_the_labels_lie_within_the_truth_and_leave_the_fourth_unseen(sample):
    truth, labels = read_labels(sample.truth), read_labels(sample.labels)
    assert set(truth) - set(labels) == {sample.unseen.stem}
    for name, timeline in labels.items():
        for label, whole in zip(timeline, truth[name], strict=True):
            assert label.phase == whole.phase
            assert whole.start <= label.start < label.end <= whole.end


def test_a_browser_can_play_it(sample):
    with av.open(sample.unseen) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
