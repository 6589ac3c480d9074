"""What people do in a notebook: frames, DataFrames, our data sets, a config, and transformers' pipeline."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForVideoClassification

from alf_surg import AlfSurgConfig, AlfSurgError, Segment, Timeline, fit, read_frames, recognize, score
from alf_surg.api.adapter import embedder_for
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.data.corpora import load_site_folder


@pytest.fixture(scope="module")
def timeline(adapter, sample):
    return recognize(adapter, sample.unseen, dense=True)


def test_frames_give_the_timeline_of_their_file(adapter, sample, timeline):
    assert recognize(adapter, read_frames(sample.unseen)) == timeline
    unnamed = recognize(adapter, list(read_frames(sample.unseen)))
    assert unnamed.segments == timeline.segments and score(unnamed, timeline.to_pandas().iloc[:, :4]).f1 == 100


def test_a_timeline_is_arrays_and_a_table(timeline, sample):
    assert timeline.probabilities.shape == (len(timeline.times), 5) and len(repr(timeline)) < 80
    assert score(timeline.to_pandas(), pd.read_csv(sample.truth)).f1 == score(timeline, sample.truth).f1 > 95


def test_frames_a_table_and_a_split_teach_as_files_do(sample, tiny_backbone):
    options = {
        "procedure": sample.procedure,
        "backbone": tiny_backbone,
        "estimate": False,
        "method": "paper",
        "steps": 0,
    }
    table, files = pd.read_csv(sample.labels), sorted(sample.videos.iterdir())
    split = load_site_folder(sample.videos, labels=sample.labels)["train"]
    expected = fit(sample.videos, sample.labels, **options).scorer.support().chunks
    for given in ((map(read_frames, files), table), ({f.stem: list(read_frames(f)) for f in files}, table), (split,)):
        np.testing.assert_allclose((model := fit(*given, **options)).scorer.support().chunks, expected, atol=1e-3)
    one = split.filter(lambda row: row["video"] == "operation1")
    assert score(recognize(model, one), one).accuracy > 90


@pytest.mark.parametrize("video", [pd.DataFrame({"a": [1]}), 3, [], [np.zeros((4, 4, 3), np.uint8)], [(1, "x")]])
def test_what_is_not_video_gets_a_message(adapter, video):
    with pytest.raises(AlfSurgError):
        recognize(adapter, video)


def test_fit_takes_a_config(sample, tiny_backbone):
    config = AlfSurgConfig(method="paper", use_presence=False, modules={"decoder": {"type": "HMMDecoder"}})
    model = fit(sample.videos, sample.labels, backbone=tiny_backbone, config=config, steps=1, estimate=False)
    assert model.scorer.fusion.presence is None and not config.shots
    assert len(recognize(model, sample.unseen).segments) == 5


def test_labels_hold_in_any_form(adapter, sample, tmp_path):
    (file := tmp_path / "labels.csv").write_text("video,start,end,phase\noperation4,0:03,0:09,rinsing\n")
    for labels in (file, pd.read_csv(file), Timeline("any name", (Segment(3, 9, "Rinsing"),))):
        assert Segment(3, 9, "Rinsing") in recognize(adapter, sample.unseen, labels=labels).segments


def test_copies_are_one_recording(sample, tiny_backbone, tmp_path):
    rows = pd.read_csv(sample.labels).query("video == 'operation1'")
    for name in "abc":
        (tmp_path / f"{name}.mp4").write_bytes((sample.videos / "operation1.mp4").read_bytes())
    with pytest.warns(AlfSurgWarning, match="Copies count as one"):
        model = fit(tmp_path, pd.concat(rows.assign(video=name) for name in "abc"), backbone=tiny_backbone)
    assert set(model.config.operations) == {1} and model.config.estimate is None


PIPELINE = """
import json, sys, transformers, alf_surg
adapter, video, out = sys.argv[1:]
transformers.pipeline("surgical-phase-recognition", model=adapter).save_pretrained(out)
print(json.dumps(transformers.pipeline("surgical-phase-recognition", model=out)([video], dense=True)))
"""


def test_the_pipeline_is_known_once_the_package_is_imported(adapter, sample, timeline, tmp_path):
    done = subprocess.run([sys.executable, "-c", PIPELINE, adapter, sample.unseen, tmp_path], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == [timeline.to_pandas().drop(columns="video").to_dict("records")]


def test_the_auto_class_takes_pixels(adapter, sample, timeline):
    model, rows = AutoModelForVideoClassification.from_pretrained(adapter), timeline.segments
    pictures, prepare = dict(read_frames(sample.unseen)), embedder_for(model).preprocessing
    pixels = torch.stack(
        [prepare([pictures[int(row.start) + 8 + step] for step in range(model.window)]) for row in rows]
    )
    chosen = model(pixel_values=pixels).logits.argmax(1).tolist()
    assert [model.config.id2label[index] for index in chosen] == [row.phase for row in rows]
