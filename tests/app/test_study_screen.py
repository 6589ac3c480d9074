"""The Study screen and its jobs, in Chromium."""

import re
import shutil
import threading

from playwright.sync_api import expect

from alf_surg import AlfSurgForPhaseRecognition, Embedder, read_labels, recognize
from alf_surg.core.timeline import Exclusion, Segment, Timeline
from tests.hub.server import Handler


def rows(timeline):
    return [(round(segment.start, 2), round(segment.end, 2), segment.phase) for segment in timeline]


def test_a_typed_path_and_one_click_give_that_recordings_exports(arrive, server, empty, hub, adapter, sample, tmp_path):
    hub.add("org/site", adapter, private=True)
    person = arrive(server)
    person.press("Choose")
    person.type("Adapter", "org/missing")
    person.keys("Enter")
    person.hears("org/missing: no such repository(?!.*hf auth)")
    person.press("Find shared adapters")
    person.press("org/site")
    person.upload(sample.videos / "operation1.mp4")
    person.hears("Added 1 recording")
    person.type("Path", f'"{sample.unseen}"')
    person.press("Recognise")
    person.hears("Recognised operation4")

    other = arrive(server, beside=person)
    other.open("operation1")
    other.keys("r")
    other.hears("Recognised operation1")
    for name in ("CSV", "WebVTT", "ELAN", "Label Studio"):
        download = person.download(name)
        download.save_as(path := tmp_path / download.suggested_filename)
        assert (path.stem, rows(read_labels(path)["operation4"])) == (
            "operation4",
            rows(recognize(adapter, sample.unseen)),
        )
    assert "operation4" in person.download("Report").path().read_text()


def test_a_broken_upload_stops_no_other(arrive, server, empty, sample, tmp_path):
    (broken := tmp_path / "notes.mp4").write_text("not a video")
    person = arrive(server)
    person.upload(sample.videos / "operation1.mp4", broken, sample.unseen)
    person.hears(r"Added 2 recordings\.notes\.mp4: not a video")
    person.sees(".name bdi", ["operation1", "operation4"])


def test_excluded_time_and_a_lost_video_are_shown_with_their_reasons(person, study, sample, tmp_path):
    result = Timeline("", (Segment(20, 128, "Exposure", 0.5),), ("Exposure",), excluded=(Exclusion(0, 20, "blank"),))
    study.save_result("operation1", result, "an adapter")
    person.sees(".case:has(.why) :is(.number, .why)", ["0:54", "Excluded: 0:20 blank"])
    person.open("operation1")
    person.sees(".model span", ["Exposure", "blank"])
    expect(person(".player")).to_have_attribute("data-excluded", "blank")

    person.keys("t")
    person.type("Path", copy := shutil.copy(sample.unseen, tmp_path))
    person.keys("Enter")
    person.hears("Added 0 recordings. 1 here already")
    shutil.move(copy, tmp_path / "moved.mp4")
    person.page.reload()
    person.sees(".state", ["Recognised", "New", "New", "Missing"])


def test_phases_take_their_labels_along(person, study, adapter, labels):
    marks = [(0, 10, "Exposure"), (20, 30, "Dissection"), (40, 50, "Clipping"), (60, 70, "Bagging")]
    study.label({"operation1": marks}, "Earlier work")
    person.choose(adapter)
    person.press("Edit phases")
    names = person.page.get_by_label("Phase", exact=True)
    names.nth(0).fill("Opening")
    names.nth(2).fill("dissection")
    person.page.get_by_label("Remove the phase").nth(3).click()
    person.press("Add a phase")
    person.page.keyboard.type("Closing")
    person.page.mouse.click(5, 400)
    assert labels("operation1") == marks
    person.press("Save")
    person.sees("#legend span", ["Opening", "Dissection", "Rinsing", "Closing"])
    assert labels("operation1") == [(0, 10, "Opening"), (20, 30, "Dissection"), (40, 50, "Dissection")]
    assert study.procedure.phases[0].description.startswith("A grasper")

    person.open("operation4")
    person.keys("r")
    expect(person(".model span").first).to_have_text("Opening")
    person.keys("z")
    person.hears("Undone: Changed the phases")
    assert labels("operation1") == marks


def test_a_label_files_message_names_a_field_of_the_page(person, labels, tmp_path):
    (file := tmp_path / "numbers.csv").write_text("video,start,end,phase\noperation2,0,10,1\noperation2,30,40,2\n")
    person.import_labels(file)
    person.hears(r"^numbers\.csv(?!.*--).*“First id” 0")
    person.type("First id", 1)
    person.press("Import")
    person.hears("Imported 2 labels")
    assert labels("operation2") == [(0, 10, "Exposure"), (30, 40, "Dissection")]
    assert rows(read_labels(person.download("Download labels").path())["operation2"]) == labels("operation2")


def test_a_job_outlives_its_page_and_stop_ends_that_job_alone(person, adapter, held):
    person.choose(adapter)
    person.open("operation1")
    person.keys("r")
    person.sees("#jobs small", "Embedding")
    person.page.reload()
    person.sees("#jobs b", "Recognising operation1")
    person.open("operation2")
    person.keys("r")
    person.sees("#jobs small", ["Embedding", "Waiting for its turn"])
    person("#jobs button").first.click()
    person.hears("Recognising operation1: stopped")
    held.set()
    person.hears("Recognised operation2")
    person.keys("t")
    person.sees(".state", ["New", "Recognised", "New", "New"])


def test_fit_after_the_sample_then_download_and_push(person, hub, sample, tiny_backbone, monkeypatch, tmp_path):
    person.page.goto(person.page.url.partition("#")[0] + "#/sample/study")
    person.press("Start the sample over")
    person.hears("These operations are synthetic")
    person.sees(".state", ["Recognised"] * 4)
    person("#leave-sample").click()
    person.sees("#adapter", re.compile("None yet"))
    person.import_labels(sample.labels)
    person.hears("Imported 15 labels")
    person.press("Settings")
    person.type("Site, for the adapter's card", "St Elsewhere")
    person.press("Save")
    person.page.reload()
    person.press("Fit on my labels")
    person.hears("Fitted")
    person.sees(".state", ["Recognised"] * 3 + ["New"])

    person.download("Download adapter").save_as(zipped := tmp_path / "adapter.zip")
    config = AlfSurgForPhaseRecognition.from_pretrained(zipped).config
    assert (config.site, config.pin.revision) == ("St Elsewhere", Embedder(tiny_backbone).pin.revision)

    hanging, create = threading.Event(), Handler.create
    monkeypatch.setattr(Handler, "create", lambda self: (b"hangs" in self.body and hanging.wait(120)) or create(self))
    for repository in ("org/hangs", "org/site"):
        person.press("Share")
        person.type("Repository", repository)
        person.press("Push")
    person.hears("Pushed privately")
    assert hub.repos["org/site"].private and "model.safetensors" in hub.repos["org/site"].files

    person.press("Choose")
    person.page.get_by_label("Upload adapter.zip").set_input_files(zipped)
    person.sees("#adapter", "The uploaded adapter")
    person.press("Recognise all")
    person.hears("Recognised 4 recordings")
    person.sees("#jobs b", "Pushing to org/hangs")
    person.press("Stop")
    person.hears("Pushing to org/hangs: stopped")
    hanging.set()


def test_groups_are_compared_by_a_column_of_an_uploaded_table(person, study, tmp_path):
    for name, clipping in {"operation1": 20, "operation2": 30, "operation3": 80, "operation4": 100}.items():
        rows = (Segment(0, clipping, "Clipping", 0.9), Segment(clipping, 120, "Rinsing", 0.9))
        study.save_result(name, Timeline(name, rows, ("Clipping", "Rinsing")), "an adapter")
    grades = "operation1,senior\noperation2,senior\noperation3,trainee\noperation4,trainee\n"
    (table := tmp_path / "grades.csv").write_text(f"video,grade\n{grades}")
    person.page.get_by_role("link", name="Compare").click()
    person.page.get_by_label("Upload a table of cases").set_input_files(table)
    person.press("grade")
    page = person.page.frame_locator("iframe")
    expect(page.locator("body")).to_contain_text(re.compile("senior.*0:25.*trainee.*1:30", re.DOTALL))
    with person.page.expect_download() as download:
        page.get_by_role("link", name="comparison.csv").click()
    assert "trainee" in download.value.path().read_text()
