"""The Review screen, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from alf_surg import read_labels


def question(person):
    """The moment that is asked about, once its picture is there."""
    expect(person("#review .prompt")).to_contain_text(re.compile("Which phase|done"))
    expect(person("#review")).to_have_attribute("aria-busy", "false")
    moment = person("#review").get_attribute("data-moment")
    return float(moment) if moment else None


def reply(person, key):
    person.page.evaluate("() => document.querySelector('#message').replaceChildren()")
    person.keys(key)
    person.hears(".")


def test_one_key_a_question_makes_a_case_right_and_goes_on(person, study, adapter, sample):
    truth, phases = read_labels(sample.truth)["operation4"], study.procedure.names
    person.choose(adapter)
    person.open("operation4")
    person.keys("v")
    first = question(person)
    assert first - 2 < person("video").evaluate("video => video.currentTime") < first + 3
    person.sees(".model span", ["Hidden until you answer"])

    for key in ("c", "x", "1"):
        reply(person, key)
        assert question(person) != first
        reply(person, "z")
        assert question(person) == first
    assert not study.case("operation4").checked_seconds

    answers = 0
    while (moment := question(person)) is not None:
        reply(person, str(truth.indices_at([moment], phases)[0] + 1))
        answers += 1
        assert answers < 30
    found, true = study.case("operation4").timeline.durations(), truth.durations()
    assert found == pytest.approx(true, abs=6)
    expect(person(".model")).not_to_contain_text("Hidden")

    person.keys("Enter")
    person.sees("#review h2", "operation1")
    person.keys("t")
    expect(person(".state").last).to_have_text("Done")
