"""`atoms` with the real client against a loopback server, and with a real chat model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from alf_surg import Procedure

GOOD = "1. A grasper lifts the appendix.\n2. A stapler divides its base."
OTHER = "1. A bag opens in the abdomen.\n2. A grasper drops the appendix into the bag."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        answer = self.server.answers.pop(0) if len(self.server.answers) > 1 else self.server.answers[0]
        if isinstance(answer, str):
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": answer}}
            answer = json.dumps({"choices": [choice]}).encode()
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Gives its `answers` in turn and then repeats the last: chat text, an HTTP status, or a raw body."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers = [], [GOOD]
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "appendectomy.yaml"


@pytest.fixture
def atoms(cli, server, out):
    def run(*words, model="big"):
        where = ("--endpoint", server.address, "--model", model)
        return cli("atoms", "appendectomy", "Stapling", "Bagging", "--out", out, *where, *words)

    return run


def test_writes_the_answers_and_who_gave_them(atoms, server, out):
    server.answers = [GOOD, OTHER]
    assert atoms().status == 0
    procedure = Procedure.load(out)
    assert (procedure.name, procedure.names, procedure.ordered) == ("appendectomy", ("Stapling", "Bagging"), True)
    assert procedure.phases[1].atoms == ("A bag opens in the abdomen.", "A grasper drops the appendix into the bag.")
    assert procedure.written_by.endswith("by big")
    assert "127.0.0.1" not in out.read_text()
    assert list(out.parent.iterdir()) == [out]


def test_sends_the_question_and_nothing_else(atoms, server, out, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    atoms("--instruments", "grasper", "--instruments", "bagging=bag", "--targets", "Stapling=base")
    assert [request["messages"][-1]["content"] for request in server.requests] == [
        "Operation: appendectomy\nPhase: Stapling\nInstruments: grasper\nTargets: base",
        "Operation: appendectomy\nPhase: Bagging\nInstruments: bag",
    ]
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}
    assert "hf_made_up" not in str(server.requests)
    assert str(out.parent) not in str(server.requests)


def test_sends_the_key_that_is_meant_for_it(atoms, server, monkeypatch):
    monkeypatch.setenv("ALF_SURG_API_KEY", "made-up")
    atoms()
    assert server.requests[0]["key"] == "Bearer made-up"


def test_a_retry_says_what_was_wrong(atoms, server):
    server.answers = ["1. One action alone.", GOOD]
    assert atoms().status == 0
    assert "listed 1 actions" in server.requests[1]["messages"][-1]["content"]


def test_a_useless_model_ends_in_an_error_and_finished_phases_are_kept(atoms, server, out):
    server.answers = [GOOD, "No."]
    failed = atoms("--attempts", 3)
    assert (failed.status, len(server.requests), out.exists()) == (2, 4, False)
    assert "no usable actions for 'Bagging' in 3 attempts" in failed.err

    server.answers = [OTHER]
    assert (atoms(model="bigger").status, len(server.requests)) == (0, 5)
    procedure = Procedure.load(out)
    assert [phase.atoms[0] for phase in procedure.phases] == [
        "A grasper lifts the appendix.",
        "A bag opens in the abdomen.",
    ]
    assert procedure.written_by.endswith("by big, bigger")


@pytest.mark.parametrize("fault", [401, 500, b"<html>Log in</html>", b"{}", b"[]", b'{"choices": [{}]}', b'"text"'])
def test_a_faulty_server_is_named(atoms, server, out, fault):
    server.answers = [fault]
    failed = atoms()
    assert failed.status == 2
    assert server.address in failed.err
    assert not list(out.parent.iterdir())


def test_an_existing_file_is_kept(atoms, server, out):
    out.write_text("edited")
    assert (atoms().status, out.read_text(), server.requests) == (2, "edited", [])
    assert atoms("--overwrite").status == 0


def test_a_hint_for_an_unknown_phase_is_refused(atoms):
    assert "Did you mean 'Stapling'" in atoms("--targets", "Stapeling=base").err


def test_a_local_model_writes_a_procedure_that_fit_accepts(cli, out, tmp_path, sample, tiny_backbone):
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    wrote = cli("atoms", "appendectomy", "Exposure", "Stapling", "--out", out, "--model", model, "--attempts", 20)
    assert wrote.status == 0, wrote.err
    procedure = Procedure.load(out)
    assert model in procedure.written_by
    assert all(2 <= len(phase.atoms) <= 4 for phase in procedure.phases)

    from alf_surg import fit

    video = min(sample.videos.iterdir())
    labels = tmp_path / "labels.csv"
    labels.write_text(f"video,start,end,phase\n{video.stem},0,8,Exposure\n{video.stem},20,28,Stapling\n")
    assert fit(video, labels, procedure=out, backbone=tiny_backbone).config.get_procedure() == procedure
