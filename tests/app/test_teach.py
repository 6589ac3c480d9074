"""Teach, in Chromium."""

import csv
import re
import shutil
import zipfile

from playwright.sync_api import expect

from alf_surg import AlfSurgForPhaseRecognition
from alf_surg.app.server import running
from alf_surg.labels.read import read_labels

NAMES = ("<script>alert(1)</script>", "{{7*7}} ${x} `y`", "=1+1")


def labels_of(person):
    return list(csv.reader(person.download("Download all labels").path().read_text().splitlines()))


def test_mark_fit_correct_refit_and_share(arrive, hub, tmp_path):
    with running() as url:
        person = arrive(url, "Teach")
        person.press("Teach on the sample")
        person.sees(".wanted", "Still without an example: Rinsing.")
        person.press("Fit")
        person.sees(".status.block", "Left out, since the labels have no example: Rinsing.")
        expect(person.desk.locator(".guessed .segment[title^=Rinsing]")).to_have_count(0)

        for seconds in (110, 126):
            person.wind_to(seconds)
            person.desk.locator(".chip", has_text="Rinsing").click()
        person.sees(".wanted", "Every phase has an example.")
        person.sees(".stale", "refit")
        segments = person.desk.locator(".review table").first.locator("tr")
        confirmed = segments.first.get_attribute("data-end")
        segments.first.get_by_role("button", name="Confirm").click()
        expect(segments.first).to_contain_text("Labelled")
        segments.last.get_by_role("combobox").select_option("Rinsing")
        expect(segments.last).to_contain_text("Labelled")
        header, *rows = labels_of(person)
        ours = [row[1:] for row in rows if row[0] == "operation1"]
        assert header == ["video", "start", "end", "phase"]
        assert [float(row[1]) for row in ours if row[2] == "Exposure"][-1] == float(confirmed)
        assert ours[-4:] == [
            ["90", "106", "Bagging"],
            *([a, b, "Rinsing"] for a, b in [("106", "110"), ("110", "126"), ("126", "128")]),
        ]

        person.press("Refit")
        expect(person.desk.locator(".guessed .segment").last).to_have_attribute("title", re.compile("^Rinsing"))
        zipfile.ZipFile(person.download("Download adapter").path()).extractall(tmp_path)
        assert "Rinsing" in AlfSurgForPhaseRecognition.from_pretrained(tmp_path).config.phases

        person.unfold("Share on the Hub")
        person.type("Repository", "org/taught")
        person.press("Push")
        person.sees("[role=status]", "Pushed privately")
        assert hub.repos["org/taught"].private
        assert hub.repos["org/taught"].files["model.safetensors"] == (tmp_path / "model.safetensors").read_bytes()

        person.page.reload()
        person.go_to("Teach")
        assert labels_of(person) == [header, *rows]


def test_own_phases_a_label_file_and_odd_names(arrive, sample, tiny_backbone, tmp_path):
    video = shutil.copy(sample.unseen, tmp_path / "=2+2.mp4")
    table = [
        ("video", "start", "end", "phase", "confidence"),
        ("=2+2", 30, 50, NAMES[1], ""),
        ("=2+2", 70, 90, NAMES[2], 0.5),
    ]
    with (labels := tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(table)
    with running(backbone=str(tiny_backbone)) as url:
        person = arrive(url, "Teach")
        person.upload(video)
        person.sees(".timed", "No phases yet.")
        person.unfold("Edit the phases")
        person.type("Phases, one a line", "\n".join(NAMES))
        person.press("Use these phases")
        expect(person.desk.locator(".chip .phase")).to_have_text(list(NAMES))
        person.press("Fit")
        person.sees("[role=alert]", "at least two phases")

        person.upload(sample.labels, box=1)
        person.sees("[role=alert]", "labels.csv: no row is about the videos given")
        person.upload(labels, box=1)
        person.sees(".wanted", f"Still without an example: {NAMES[0]}.")
        person.desk.locator(".marks tr", has_text="the model's guess").get_by_role("button", name="Confirm").click()
        expect(person.desk.locator(".marks")).not_to_contain_text("the model's guess")
        for seconds in (20, 2):
            person.wind_to(seconds)
            person.page.keyboard.press("1")
        person.sees(".wanted", "Every phase has an example.")

        person.type("Phases, one a line", "Other")
        person.press("Use these phases")
        person.sees("[role=alert]", "have examples, so they must stay")
        person.press("Fit")
        person.sees(".review", NAMES[0])
        person.download("Download all labels").save_as(saved := tmp_path / "saved.csv")
        assert not any(cell.startswith("=") for row in labels_of(person) for cell in row)
        stretches = [(row.start, row.end, row.phase, row.confidence) for row in read_labels(saved)["=2+2"]]
        assert stretches == [(2, 20, NAMES[0], None), (30, 50, NAMES[1], None), (70, 90, NAMES[2], None)]

        person.go_to("Recognise")
        person.upload(video)
        person.desk.locator("video").wait_for()
        person.desk.get_by_role("combobox").click()
        person.page.get_by_role("option", name="The adapter from Teach").click()
        person.press("Recognise")
        expect(person.desk.locator(".durations .phase")).to_have_text(list(NAMES))
