"""`alf-surg live` as a theatre runs it: its lines, its page, and the result that it leaves."""

import json
import os
import queue
import signal
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

import alf_surg
from alf_surg.cli.console import err
from alf_surg.core.timeline import Exclusion, Segment
from alf_surg.live import receiver
from alf_surg.live.display import Display
from alf_surg.live.log import Log
from alf_surg.live.page import serving
from alf_surg.model.stream import Moment
from alf_surg.study.study import Study
from tests.live.senders import in_background, pieces
from tests.video.clips import remux

fetch = build_opener(ProxyHandler({})).open


def test_a_finished_recording_gives_what_predict_online_does(cli, adapter, sample, tmp_path):
    finished = cli("live", adapter, sample.unseen, "--json", "--out", tmp_path)
    lines = [json.loads(line) for line in finished.out.splitlines()]
    online, times = alf_surg.recognize(adapter, sample.unseen, online=True), [line["time"] for line in lines]
    assert (finished.status, times) == (0, list(range(140)))
    assert [line["phase"] for line in lines] == [online.phases[at] for at in online.indices_at(times, online.phases)]
    assert all(
        line["remaining_interval"][0] <= line["remaining"] <= line["remaining_interval"][1] for line in lines[9:]
    )
    assert lines[-1]["time_in_phase"] == 139 - online.segments[-1].start
    kept = Study(tmp_path).case("operation4").timeline
    assert (kept.online, kept.durations()) == (True, online.durations())
    assert [(row.start, row.end) for row in kept.doubtful] == [(row.start, row.end) for row in online.doubtful] != []
    assert "operation4" in (tmp_path / "index.html").read_text()


@pytest.fixture
def standard_input():
    """The writing end of a pipe that is this process's standard input."""
    (reading, writing), usual = os.pipe(), os.dup(0)
    os.dup2(reading, 0)
    with os.fdopen(writing, "wb", buffering=0) as pipe:
        yield pipe
    os.dup2(usual, 0)
    os.close(usual)
    os.close(reading)


@pytest.fixture(params=["SIGTERM", "SIGHUP"])
def ending(request):
    """A signal that is not ignored, even if the tests run under `nohup`."""
    usual = signal.signal(number := signal.Signals[request.param], signal.SIG_DFL)
    yield number
    signal.signal(number, usual)


def test_standard_input_is_followed_until_the_command_is_stopped(
    cli, adapter, sample, tmp_path, standard_input, monkeypatch, ending
):
    said, states = queue.SimpleQueue(), []
    monkeypatch.setattr(receiver, "SILENCE", 0)
    monkeypatch.setattr(err, "print", lambda text, **_: said.put(text))

    def person():
        address = said.get(timeout=60).split()[-1]  # by now the command has taken over the signals
        try:
            standard_input.write(b"".join(pieces(remux(sample.unseen, tmp_path / "op.ts"))[:50]))
            states.extend([said.get(timeout=60), json.load(fetch(f"{address}state"))["text"]["notice"]])
        finally:
            os.kill(os.getpid(), ending)

    in_background(person)
    finished = cli("live", adapter, "-", "--out", tmp_path / "study", "--name", "room 3")
    assert (finished.status, finished.out[:6]) == (0, "0:00  ")
    assert states == ["No signal. Waiting for it to return; Ctrl-C ends.", "No signal"]
    assert Study(tmp_path / "study").case("room 3").timeline.end >= len(finished.out.splitlines()) > 0


def test_the_log_bridges_a_brief_interruption_and_leaves_a_long_one_out():
    procedure = alf_surg.Procedure.from_names("ab").to_dict()
    log = Log(alf_surg.AlfSurgConfig(procedure=procedure, interruption_seconds=10))
    for seconds in [*range(20), *range(50, 60)]:
        log.add(Moment(seconds, "a" if seconds < 55 else "b", 0.75, excluded="blank" * (5 <= seconds < 8)))
    timeline = log.timeline("op")
    assert timeline.segments == (Segment(0, 20, "a", 0.75), Segment(50, 55, "a", 0.75), Segment(55, 60, "b", 0.75))
    assert timeline.excluded == (Exclusion(5, 8, "blank"), Exclusion(20, 50, "gap"))
    assert [(row.start, row.end) for row in timeline.doubtful] == [(0, 5), (8, 20), (50, 55), (55, 60)]


def test_the_page_is_only_for_those_who_were_told_its_address():
    with serving(Display(["a"]).page) as address:
        assert b"<h1" in fetch(address).read()
        with pytest.raises(HTTPError, match="404"):
            fetch(address.rsplit("/", 2)[0] + "/state")
