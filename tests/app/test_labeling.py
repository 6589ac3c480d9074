"""The Label screen, in Chromium."""

import os
import re
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from alf_surg import AlfSurgForPhaseRecognition
from alf_surg.app.server import running
from alf_surg.core.timeline import NOT_SURGERY, Exclusion
from alf_surg.video.find import find_recordings

ON, FAR = "ArrowRight", "Shift+ArrowRight"
BRIGHTNESS = """picture => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(picture, 0, 0, 1, 1);
    return canvas.getImageData(0, 0, 1, 1).data[1];
}"""


def test_the_keyboard_alone_marks_corrects_and_undoes(person, study, labels):
    person.keys("l")
    person.sees(".phases kbd", ["1", "2", "3", "4", "5", "X"])
    for part in (".player", ".timeline", ".phases button:last-child", ".guide"):
        expect(person(part)).to_be_in_viewport(ratio=1)
    person.keys(ON, "1", ON, ON, "2", FAR, "2", ON, "3", ON, "Escape", "x", ON, "Enter")
    person.sees(".labels span", ["Exposure", "Dissection", NOT_SURGERY])
    assert labels("operation1") == [(5, 15, "Exposure"), (15, 45, "Dissection")]
    assert study.case("operation1").labels.excluded == (Exclusion(55, 60, NOT_SURGERY),)

    person.keys(*["ArrowUp"] * 3, ON, "b")
    person.hears("Labelled Exposure, 0:15.0:20")
    person.keys("a", "4")
    person.sees(".labels span", ["Exposure", "Bagging", NOT_SURGERY])
    person.keys("Delete")
    person.hears("Cleared")
    assert labels("operation1") == [(5, 20, "Exposure")]
    person.keys("z", "Control+z", "z", "y")
    person.hears("Redone")
    assert labels("operation1") == [(5, 20, "Exposure"), (20, 45, "Dissection")]


def test_a_slip_is_named_and_can_be_taken_back(person, study, labels, tmp_path):
    kept = [(10, 20, "Exposure"), (30, 40, "Dissection"), (50, 55, "Clipping")]
    study.label({"operation1": kept}, "Earlier work")
    person.open("operation1")
    for _ in range(6):  # a key that is held down, while time passes
        person.page.keyboard.down("5")
        person(".guide").get_by_text("5 s on").dispatch_event("click")
    person.page.keyboard.up("5")
    person.keys(FAR, "5")
    person.hears(r"0:00.1:00.*replaced 0:25 of 3 labels \(Exposure, Dissection, Clipping\)")
    person.keys("z")
    person.sees(".labels span", ["Exposure", "Dissection", "Clipping"])
    person.keys(*["ArrowUp"] * 4)
    person(".guide").get_by_text("Remove label").dblclick()
    person.sees(".labels span", ["Exposure", "Clipping"])

    person.keys("z", "t")
    (row := tmp_path / "row.csv").write_text("video,start,end,phase\noperation1,0,100,Rinsing\n")
    person.import_labels(row)
    person.hears("Imported 1 label from row.csv. That replaced 0:25 of 3 labels")
    person("#undo").click()
    person.hears("Undone: Imported")
    assert labels("operation1") == kept


def test_boundaries_are_dragged_at_any_zoom(person, study, adapter, labels, monkeypatch):
    study.label({"operation1": [(32, 64, "Dissection"), (64, 80, "Clipping")]}, "Earlier work")  # of 128 s
    person.choose(adapter)
    person.open("operation1")
    expect(person(".pictures img").last).to_have_js_property("naturalWidth", 160)
    person.drag(64 / 128, 72 / 128, "labels")
    person.hears("Labelled Dissection, 1:04.1:12")
    person.keys("Shift+ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft", "+")
    person.drag(32 / 64, 40 / 64, "labels")
    person.hears("Cleared")
    assert labels("operation1") == [(40, 72, "Dissection"), (72, 80, "Clipping")]

    person.keys("-", "r")
    person.hears("Recognised operation1")
    # The sample's steps are brief, so its adapter reads motion and has no map of its own.
    monkeypatch.setattr(AlfSurgForPhaseRecognition, "evidence", lambda _, grid, phase: np.eye(len(grid)))
    person.keys("e")
    person.hears("what is lit speaks for Dissection")
    expect(person(".overlay")).to_be_visible()
    guessed = study.case("operation1").timeline.segments[-1].start
    person.drag(guessed / 128, 120 / 128, "model")
    person.hears("Labelled Bagging")
    assert labels("operation1")[2:] == [(round(guessed), 120, "Bagging"), (120, 121, "Rinsing")]


def test_one_key_brings_a_suggestion_and_one_labels_it(person, labels):
    person.open("operation4")
    person.keys("s")
    person.sees(".prompt", re.compile("Which phase is"))
    first = person(".prompt").inner_text()
    person.keys("2")
    person.hears("Labelled Dissection")
    ((start, end, _),) = labels("operation4")
    assert f"{start // 60}:{start % 60:02}" in first and f"{end // 60}:{end % 60:02}" in first
    person.keys("s")
    person.sees(".prompt", re.compile(f"Which phase is (?!{first.split()[-1]})"))


def test_each_tab_acts_on_its_own_recording(person, arrive, server, study, labels):
    person.open("operation1")
    other = arrive(server, beside=person)
    other.open("operation2")
    other.keys("1", ON, "1")
    person.keys("2", FAR, "2")
    other.hears("of operation2")
    person.hears("of operation1")
    assert (labels("operation1"), labels("operation2")) == ([(0, 30, "Dissection")], [(0, 5, "Exposure")])

    other.keys("t")
    other.page.get_by_role("button", name="Remove operation1").dblclick()
    person.hears("no longer in the study")
    assert [case.name for case in study.cases()] == ["operation2", "operation3", "operation4"]
    other.keys("z")
    other.sees("#count", "4 recordings")
    assert labels("operation1") == [(0, 30, "Dissection")]


@pytest.mark.parametrize(
    ("suffix", "codec", "start"), [("mp4", "libx264", 0), ("mp4", "libx264", 30), ("avi", "mpeg4", 0)]
)
def test_a_click_shows_the_frame_that_the_model_saw(arrive, server, empty, tmp_path, suffix, codec, start):
    """A second's brightness is three times its number. No browser plays the AVI."""
    name = "<img src=x onerror=alert(1)> {{7}} ${x}"
    with av.open(path := tmp_path / f"{name}.{suffix}", "w") as file:
        stream = file.add_stream(codec, 1, width=64, height=48, pix_fmt="yuv420p")
        for second in range(80):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 3 * second, np.uint8), format="rgb24")
            frame.pts, frame.time_base = second + start, Fraction(1)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    empty.add(find_recordings(path))
    person = arrive(server)
    person.open(name)
    person.page.mouse.click(*person.spot(56.4 / 80, "labels"))
    person.sees("output", "0:56 / 1:20")
    picture = person("video" if (suffix, start) == ("mp4", 0) else ".player img").element_handle()
    person.page.wait_for_function(f"picture => Math.abs(({BRIGHTNESS})(picture) - 3 * 56) < 3", arg=picture)


def test_a_kill_in_the_middle_of_labeling_loses_nothing(arrive, study, labels, hub, tmp_path):
    command = [sys.executable, "-u", "-m", "alf_surg", "app", "--study", study.folder]
    # As in most hospitals, there is a proxy. This one, the test Hub, passes nothing on.
    proxied = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
    proxied |= dict.fromkeys(["HTTP_PROXY", "http_proxy"], hub.url) | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=proxied, stdout=subprocess.PIPE, text=True) as app:
        try:
            person = arrive(url := app.stdout.readline().split()[1])
            person.open("operation3")
            person.keys("1", ON, "2", FAR, "+")
            person.hears("Labelled Exposure")
        finally:
            app.kill()
    assert not hub.requests
    person.keys("2")
    person.hears("That was not saved")
    expect(person("#offline")).to_contain_text("open the new address")

    with running(study=study.folder, port=int(url.split(":")[2].split("/")[0])) as again:
        person = arrive(again, beside=person)
        person.sees("#label h2 bdi", "operation3")
        person.sees("output", "0:35 / 2:16")
        person.sees(".prompt", re.compile("Dissection from 0:05"))
        person.keys("2")
        person.hears("Labelled Dissection")
        assert labels("operation3") == [(0, 5, "Exposure"), (5, 35, "Dissection")]
        person.keys("z", "z")
        person.hears("Undone: Labelled Exposure")
