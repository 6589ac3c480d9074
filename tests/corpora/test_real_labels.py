"""The loaders against the corpora's real label files."""

import csv
import json
import pickle
from pathlib import Path

import pytest

from alf_surg.core.errors import AlfSurgWarning
from alf_surg.core.recording import Part, Recording
from alf_surg.corpora.load import load_corpus
from alf_surg.data.corpora import as_datasets, load_autolaparo, load_bern_bypass70, load_stras_bypass70
from alf_surg.labels.read import read_labels

CENTRES = {"bern": ("bernbypass70", load_bern_bypass70), "strasbourg": ("strasbypass70", load_stras_bypass70)}
TAILS = {"BBP04": 81, "SBP50": 1, "SBP59": 1, "SBP60": 1, "SBP65": 1, "SBP70": 1}
"""Labelled seconds that the official pickles lack, presumably because the video has ended."""


def test_cholec80_totals_and_boundaries(real_data):
    corpus = load_corpus("cholec80", real_data / "labels/cholec80", media="none")
    sizes = as_datasets(corpus).num_rows
    assert sizes == {"train": 86_304, "validation": 21_437, "test": 76_756}
    assert sum(sizes.values()) == 184_497
    assert corpus.timelines["video61"].indices_at([446, 447, 448], corpus.procedure.names).tolist() == [0, -1, 1]
    with (real_data / "labels/cholec80/segments_1fps.csv").open() as file:
        truth = [(row["video"], int(row["start_s"]), int(row["end_s"]), row["phase"]) for row in csv.DictReader(file)]
    found = [(name, each.start, each.end, each.phase) for name, own in corpus.timelines.items() for each in own]
    assert [row for row in found if row[0] != "video61"] == [row for row in truth if row[0] != "video61"]


@pytest.mark.parametrize("center", CENTRES)
def test_the_official_validation_pickle_row_for_row(real_data, center):
    root = real_data / "labels/multibypass140"
    official = pickle.loads((root / f"labels/{center}/labels_by70_splits/labels/val/1fps_0.pickle").read_bytes())
    found = CENTRES[center][1](root, media="none")["validation"].to_pandas().groupby("video")
    assert set(found.groups) == set(official)
    for video, own in found:
        rows = list(zip(own["second"], own["phase"], strict=True))
        truth = [(row["Original_frame_id"], row["Phase_gt"]) for row in official[video]]
        assert rows[: len(rows) - TAILS.get(video, 0)] == truth


@pytest.mark.parametrize("fold", range(5))
@pytest.mark.parametrize("center", CENTRES)
def test_the_official_folds(real_data, center, fold):
    root = real_data / "labels/multibypass140"
    official = json.loads((root / "official_splits.json").read_text())[center][f"fold{fold}"]
    corpus = load_corpus(CENTRES[center][0], root, split=f"fold{fold}", media="none")
    for ours, theirs in (("train", "train"), ("validation", "val"), ("test", "test")):
        assert list(corpus.splits[ours]) == official[theirs]
        seconds = (sum(own.durations().values()) - TAILS.get(name, 0) for name, own in corpus.labels_of(ours).items())
        assert sum(seconds) == official["frames"][theirs]


def test_a_video_that_ends_81_seconds_early_still_loads(real_data):
    path = real_data / "labels/multibypass140/labels/bern/labels_by70/BBP04.mp4.json"
    duration = read_labels(path)["BBP04"].end - TAILS["BBP04"]
    with pytest.warns(AlfSurgWarning, match="81 s were trimmed"):
        found = read_labels(path, [Recording("BBP04", (Part(Path("BBP04.mp4"), duration, 25),), "")])
    assert found["BBP04"].end == duration


def test_autolaparo_keeps_every_row(real_data):
    root = real_data / "labels/autolaparo"
    data = load_autolaparo(root, media="none")
    assert [len(own.unique("video")) for own in data.values()] == [10, 4, 7]
    lines = [line for path in sorted(root.glob("*/*.csv")) for line in path.read_text().split()[1:]]
    assert [phase for own in data.values() for phase in own[:]["phase"]] == [int(line[-1]) - 1 for line in lines]
