"""Real exports of four tools, and real predictions."""

import csv
import json

import pytest

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from tests.labels.helpers import recording, rows

pytestmark = pytest.mark.filterwarnings("ignore:.*(point events|even shares)")
AGGREGATED = "boris/test_export_aggregated_events_test_full_1.tsv"


@pytest.fixture
def spans(real_data):
    def read(name, recordings=None, **options):
        found = read_labels(real_data / "labels/tool_exports" / name, recordings, options=LabelOptions(**options))
        return [row if recordings else row[1:] for row in rows(found)]

    return read


def test_boris_tabular_export_and_project_agree(spans):
    truth = [(3.3, 7.75, "s"), (9.9, 16.2, "s"), (18.35, 24.475, "s"), (38.425, 46.1, "s")]
    assert spans("boris/test_export_events_tabular.tsv") == truth
    assert spans("boris/test.boris", observation="observation #1") == truth
    assert spans("boris/test.boris", observation="observation #1", tier="subject2") == truth[3:]
    with pytest.raises(AlfSurgError, match="--observation: 'observation #1', 'observation #2'"):
        spans("boris/test.boris")


def test_boris_aggregated_export_and_project_agree(spans):
    edges = [(1.8, 8.125), (10.25, 23.35), (26.775, 31.475), (227.765, 253.49), (255.34, 261.14), (266.165, 276.69)]
    edges += [(280.965, 294.215), (303.79, 307.765), (317.39, 320.365)]
    assert spans(AGGREGATED) == spans("boris/test.boris", observation="observation #2") == [(*e, "s") for e in edges]
    videos = [recording("video_test_25fps_180s", 179.96), recording("video_test_25fps_360s", 359.96)]
    assert spans(AGGREGATED, videos)[3] == ("video_test_25fps_360s", 47.805, 73.53, "s")


def test_cvat_tracks(spans):
    name = "cvat/for_video_annotations.xml"
    with pytest.raises(AlfSurgError, match=r"tracks 0 and 1 overlap in t from 0.4 s to 0.52 s"):
        spans(name, rate=25)
    assert spans(name, rate=25, tier="II") == [(0.4, 0.64, "II")]
    assert spans(name, rate=25, tier="hgl") == [(0.4, 0.52, "hgkf")]


def test_label_studio_webhook(spans, real_data, read):
    name = "label_studio/timeline_labels_webhook.json"
    with pytest.raises(AlfSurgError, match=r"regions 1 and 2 overlap .* from 0.16 s to 0.4 s"):
        spans(name)
    document = json.loads((real_data / "labels/tool_exports" / name).read_text())
    document["annotation"]["result"][1]["value"]["ranges"][0]["start"] = 11
    assert [row[1:] for row in read(document, name="hook.json")] == [(0, 0.4, "Car"), (0.4, 0.6, "croquet_ball")]


def test_elan_tiers(spans):
    text = spans("elan/sample_3.0.eaf", tier="text")
    assert (len(text), text[0]) == (399, (2, 5, "The quick brown fox 001"))
    assert spans("elan/sample_3.0.eaf", tier="words-timesub")[0] == (2, 2.47, "The")
    assert spans("elan/sample_3.0.eaf", tier="gestures")[0][2] == "prep"


def test_tmrnet_predictions_frame_for_frame(real_data):
    folder = real_data / "predictions/tmrnet/phase"
    timelines = read_labels(folder, options=LabelOptions(rate=25))
    assert sum(len(timeline.segments) for timeline in timelines.values()) == 2298
    for video, timeline in timelines.items():
        ids = [
            int(row[1]) for row in csv.reader((folder / f"{video}-phase.txt").read_text().splitlines(), delimiter="\t")
        ]
        assert timeline.indices_at(range(len(ids) + 1), list("0123456")).tolist() == [*ids, -1]
