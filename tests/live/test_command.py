"""`alf-surg live` as a theatre runs it: its lines, its page, and the result that it leaves."""

import json
import signal
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

import alf_surg
from alf_surg.core.timeline import Exclusion, Segment
from alf_surg.live.display import Display
from alf_surg.live.log import Log
from alf_surg.live.page import serving
from alf_surg.model.stream import Moment
from alf_surg.study.study import Study
from tests.live.senders import pieces
from tests.video.clips import remux

fetch = build_opener(ProxyHandler({})).open


def test_a_finished_recording_gives_what_predict_online_does(cli, adapter, sample, tmp_path):
    finished = cli("live", adapter, sample.unseen, "--json", "--out", tmp_path)
    lines = [json.loads(line) for line in finished.out.splitlines()]
    online, times = alf_surg.recognize(adapter, sample.unseen, online=True), [line["time"] for line in lines]
    assert (finished.status, times) == (0, list(range(140)))
    assert [line["phase"] for line in lines] == [online.phases[at] for at in online.indices_at(times, online.phases)]
    assert lines[-1]["time_in_phase"] == 139 - online.segments[-1].start
    kept = Study(tmp_path).case("operation4").timeline
    assert (kept.online, kept.durations()) == (True, online.durations())
    assert "operation4" in (tmp_path / "index.html").read_text()


def test_standard_input_is_followed_until_the_command_is_stopped(adapter, sample, tmp_path):
    start = b"".join(pieces(remux(sample.unseen, tmp_path / "op.ts"))[:50])
    command = sys.executable, "-m", "alf_surg", "live", adapter, "-", "--out", tmp_path / "study", "--name", "room 3"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as live:
        live.stdin.write(start)
        live.stdin.flush()
        address = next(line.split()[-1].decode() for line in live.stderr if b"http://" in line)
        assert live.stdout.readline().startswith(b"0:00  ")
        next(line for line in live.stderr if line.startswith(b"No signal"))
        assert json.load(fetch(f"{address}state"))["text"]["notice"] == "No signal"
        live.send_signal(signal.SIGTERM)
        assert live.wait(60) == 0
    assert 8 <= Study(tmp_path / "study").case("room 3").timeline.end <= 10


def test_the_log_bridges_a_brief_interruption_and_leaves_a_long_one_out():
    log = Log(("a", "b"), fps=1, interruption_seconds=10)
    for seconds in [*range(20), *range(50, 60)]:
        log.add(Moment(seconds, "a" if seconds < 55 else "b", 0.75, excluded="blank" * (5 <= seconds < 8)))
    timeline = log.timeline("op")
    assert timeline.segments == (Segment(0, 20, "a", 0.75), Segment(50, 55, "a", 0.75), Segment(55, 60, "b", 0.75))
    assert timeline.excluded == (Exclusion(5, 8, "blank"), Exclusion(20, 50, "gap"))


def test_the_page_is_only_for_those_who_were_told_its_address():
    with serving(Display(["a"]).page) as address:
        assert b"<h1" in fetch(address).read()
        with pytest.raises(HTTPError, match="404"):
            fetch(address.rsplit("/", 2)[0] + "/state")
