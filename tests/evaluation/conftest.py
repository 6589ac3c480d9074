import csv

import pytest

from tests.corpora.synthetic import write_corpus


@pytest.fixture(scope="session")
def operations(tmp_path_factory):
    """Three synthetic operations with a labels.csv, and a shots.csv of one 8 s shot a phase under two seeds."""
    root = tmp_path_factory.mktemp("benchmark")
    truth = write_corpus("cholec80", root, train=3, test=0, seconds=10)
    with (root / "labels.csv").open("w", newline="") as file:
        rows = [(name, each.start, each.end, each.phase) for name in truth for each in truth[name]]
        csv.writer(file).writerows([("video", "start", "end", "phase"), *rows])
    with (root / "shots.csv").open("w", newline="") as file:
        rows = [
            (left_out, 1, seed, name, each.start + 1, each.start + 9, each.phase)
            for left_out in truth
            for seed, name in enumerate(other for other in truth if other != left_out)
            for each in truth[name]
        ]
        csv.writer(file).writerows([("left_out", "shots", "seed", "video", "start", "end", "phase"), *rows])
    return root
