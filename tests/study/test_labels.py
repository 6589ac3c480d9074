"""Marks, their history, and changes of the procedure."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from alf_surg import AlfSurgError, Procedure, read_labels
from alf_surg.core.timeline import NOT_SURGERY
from alf_surg.study.spans import Span, paint, spans_of
from alf_surg.study.study import Study
from tests.study.made_up import PROCEDURE, edit, guess, rows


def said(study, name="a"):
    """The labels, as another process would find them."""
    return spans_of(Study(study.folder).case(name).labels)


@pytest.mark.parametrize("seed", range(20))
def test_painting_spans_is_painting_an_array(seed):
    random, seconds, labels = np.random.default_rng(seed), np.full(40, None), []
    for _ in range(30):
        start, end = sorted(random.choice(41, 2, replace=False).tolist())
        seconds[start:end] = phase = random.choice(["A", "B", None])
        labels = paint(labels, [Span(start, end, phase)])
        assert [next((each.phase for each in labels if each.start <= t < each.end), None) for t in range(40)] == list(
            seconds
        )


def test_a_mark_shows_in_the_csv_and_its_exports_at_once(study):
    change = study.mark("a", 80, 120, "open")
    expected = [(0, 80, "Open", False), (80, 120, "Open", True), (120, 400, "Cut", False), (400, 600, "Close", False)]
    assert rows(study.folder / "a.csv") == expected and change.replaced == []
    assert read_labels(study.folder / "a.vtt")["a"].durations()["Open"] == 120
    assert study.case("a").stale and not study.case("b").stale
    assert study.mark("a", 110, 130, "Cut").replaced == [(110, 120, "Open")]
    assert study.mark("a", 110, 130, "Cut") is None


def test_undo_and_redo_outlive_the_process_and_keep_to_their_recording(study):
    before = (study.folder / "a.csv").read_text()
    study.mark("a", 10, 20, "Cut")
    study.mark("a", 15, 30, NOT_SURGERY)
    study.mark("b", 0, 5, "Open")
    assert Study(study.folder).undo("a").what == "not surgery, 0:15 to 0:30"
    assert said(study) == [(10, 20, "Cut")] and said(study, "b") == [(0, 5, "Open")]
    study.undo("a")
    assert study.undo("a") is None and (study.folder / "a.csv").read_text() == before
    study.redo("a"), study.redo("a")
    assert said(study) == [(10, 15, "Cut"), (15, 30, NOT_SURGERY)]
    study.undo("a"), study.mark("a", 50, 60, "Open")
    assert study.redo("a") is None


def test_phases_take_their_labels_and_results_along_and_back(study):
    study.mark("a", 100, 200, "Cut")
    before = rows(study.folder / "a.csv")
    study.rename_phase("Cut", "Dissect")
    assert said(study) == [(100, 200, "Dissect")] and study.case("b").timeline.durations()["Dissect"] == 300
    assert study.case("a").labels_for(PROCEDURE).segments[0].phase == "Cut"
    study.rename_phase("Dissect", "Close")
    merged = study.case("b").timeline
    assert merged.durations() == {"Open": 100, "Close": 500} and merged.sampled_durations.shape == (200, 2)
    study.remove_phase("Close")
    assert said(study) == [] and Procedure.load(study.folder / "procedure.yaml").names == ("Open",)
    for _ in range(3):
        study.undo()
    assert rows(study.folder / "a.csv") == before and Procedure.load(study.folder / "procedure.yaml") == PROCEDURE


def test_a_procedure_that_would_strand_labels_is_refused(study):
    study.mark("a", 100, 200, "Cut")
    edit(study.folder / "procedure.yaml", ("name: Cut", "name: Dissect"))
    with pytest.raises(AlfSurgError, match=r"procedure.yaml: 'Cut' has labels"):
        study.cases()
    edit(study.folder / "procedure.yaml", ("name: Dissect", "name: Dissect  # mine\n  aliases: [Cut]"))
    assert said(study) == [(100, 200, "Dissect")] and "# mine" in (study.folder / "procedure.yaml").read_text()
    for old, new in (("ordered: true\n", "ordered: no\n"), ("ordered: no\n", "ordered: true\n")):
        edit(study.folder / "procedure.yaml", (old, new))
        assert study.procedure.ordered == ("true" in new)


def test_intervals_narrow_as_time_is_checked_and_vanish_when_all_is(study):
    widths = []
    for strokes in ([], [(0, 100, "Open"), (100, 300, "Cut")], [(300, 450, "Cut"), (450, 600, "Close")]):
        study.label({"a": strokes}, "Checked")
        low, high = study.case("a").timeline.intervals()["Cut"]
        widths.append(high - low)
    assert widths[0] > widths[1] > widths[2] == 0 and low == 350


def test_a_new_result_never_overrules_a_label(study):
    study.mark("a", 0, 484, "Open")
    study.save_result("a", guess(30, 60), "refitted")
    assert rows(study.folder / "a.csv") == [(0, 484, "Open", True), (484, 600, "Close", False)]


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (("a", 5, 5, "Cut"), "no stretch"),
        (("a", 0, 5, "Cutt"), "Did you mean 'Cut'"),
        (("c", 0, 5, "Cut"), "c: is not"),
    ],
)
def test_a_bad_mark_is_refused(study, mark, message):
    with pytest.raises(AlfSurgError, match=message):
        study.mark(*mark)
    assert study.history() == []


def test_two_processes_and_two_threads_lose_no_mark(study):
    script = "import sys; from alf_surg.study.study import Study; study = Study(sys.argv[1]); print(flush=True)\n"
    script += "for t in range(0, 180, 6): study.mark('a', t, t + 1, 'Open')"
    with subprocess.Popen([sys.executable, "-c", script, study.folder], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda t: study.mark("a", t, t + 1, "Open"), [t for t in range(0, 180, 2) if t % 6]))
    assert said(study) == [(t, t + 1, "Open") for t in range(0, 180, 2)]


def test_a_line_cut_short_by_a_crash_never_happened(study):
    study.mark("a", 0, 5, "Open")
    with (study.store / "history.jsonl").open("a") as history:
        history.write('{"when": "20')
    Study(study.folder).mark("a", 7, 9, "Cut")
    assert said(study) == [(0, 5, "Open"), (7, 9, "Cut")]
