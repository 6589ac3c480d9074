"""One fold of the benchmark, from real video, with a small real backbone."""

import csv
import json

from alf_surg import recognize


def test_three_operations_teach_the_fourth(cli, real_data, tmp_path):
    folder = real_data / "operations"
    rows = [
        row[3:]
        for row in csv.reader((folder / "shots.csv").read_text().splitlines())
        if row[:3] == ["video04", "4", "0"]
    ]
    (tmp_path / "labels.csv").write_text("\n".join(map(",".join, [["video", "start", "end", "phase"], *rows])))
    videos = [folder / f"video0{number}.mp4" for number in (1, 2, 5)]
    options = ["--procedure", "cholecystectomy", "--backbone", "facebook/dinov2-small", "--fps", 0.125]
    assert cli("fit", *videos, "--labels", tmp_path / "labels.csv", *options, "--out", tmp_path / "site").status == 0
    assert cli("predict", tmp_path / "site", folder / "video04.mp4", "--out", tmp_path / "out").status == 0
    assert json.loads(cli("score", tmp_path / "out", "--labels", folder / "labels.csv", "--json").out)["f1"] > 70

    timeline = recognize(tmp_path / "site", folder / "video04.mp4")
    assert not timeline.unfamiliar and len(timeline.segments) <= 9
