"""A small Hub on loopback, for the unmodified client: repositories, commits, large files, listing and faults."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import pytest
from huggingface_hub import ModelCard, constants, hf_api

TOKEN = "hf_test"
USER = "tester"
PAGE = 2
REPO = r"(?P<repo>[\w.-]+/[\w.-]+)"


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    head: str = "0" * 40

    @property
    def files(self):
        return self.commits[self.head]

    def commit(self, files, proposed=False):
        self.commits[sha := hashlib.sha1(repr((self.head, files)).encode()).hexdigest()] = files
        self.head = self.head if proposed else sha
        return sha


class Refusal(Exception):
    """A status, and the Hub's code for it."""


class Hub(ThreadingHTTPServer):
    """`repos` is keyed by id, with `spaces/` before a Space's. Setting `fault` to a status fails every request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large_files, self.requests, self.fault = {}, {}, [], None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, repo_id, folder, private=False):
        """Commit a folder's files without the client, and return the commit."""
        files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
        return self.repos.setdefault(repo_id, Repo(private)).commit(files)

    def stop(self):
        self.shutdown()
        self.server_close()


@dataclass
class Request:
    method: str
    path: str
    token: str
    body: bytes


class Handler(BaseHTTPRequestHandler):
    ROUTES = (
        ("POST", r"/api/repos/create", "create"),
        ("POST", r"/api/validate-yaml", "validate"),
        ("GET", r"/api/models", "listing"),
        ("GET", rf"/api/(?P<kind>models|spaces)/{REPO}(/revision/(?P<revision>.+))?", "info"),
        ("GET", rf"/api/(?P<kind>models|spaces)/{REPO}/tree/(?P<revision>[^/]+)", "tree"),
        ("POST", rf"/api/(?P<kind>models|spaces)/{REPO}/preupload/main", "preupload"),
        ("POST", rf"/api/(?P<kind>models|spaces)/{REPO}/commit/main", "commit"),
        ("POST", r".*\.git/info/lfs/objects/batch", "batch"),
        ("PUT", r"/large/(?P<oid>\w+)", "store"),
        ("GET", rf"/((?P<kind>spaces)/)?{REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)", "resolve"),
    )

    def serve(self):
        address = urlsplit(self.path)
        self.query = parse_qs(address.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.server.requests.append(Request(self.command, self.path, self.token, self.body))
        try:
            if self.server.fault:
                raise Refusal(self.server.fault, "")
            for method, pattern, name in self.ROUTES:
                if method == self.command.replace("HEAD", "GET") and (found := re.fullmatch(pattern, address.path)):
                    return getattr(self, name)(**{key: unquote(v) for key, v in found.groupdict().items() if v})
            raise Refusal(404, "")
        except Refusal as refusal:
            self.answer({"error": "Refused"}, refusal.args[0], {"X-Error-Code": refusal.args[1]})

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def log_message(self, *_):
        pass

    def answer(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def find(self, repo, kind="models", revision="main"):
        found = self.server.repos.get(repo if kind == "models" else f"spaces/{repo}")
        if found is None or (found.private and self.token != TOKEN):
            raise Refusal(404 if self.token == TOKEN else 401, "RepoNotFound")
        commits = [found.head] if revision == "main" else [sha for sha in found.commits if sha.startswith(revision)]
        if not commits:
            raise Refusal(404, "RevisionNotFound")
        return found, commits[0]

    def create(self):
        if self.token != TOKEN:
            raise Refusal(401, "")
        asked = json.loads(self.body)
        key = f"{'spaces/' * (asked.get('type') == 'space')}{asked['organization'] or USER}/{asked['name']}"
        status = 409 if key in self.server.repos else 200
        self.server.repos.setdefault(key, Repo(asked.get("visibility") == "private"))
        self.answer({"url": f"{self.server.url}/{key}"}, status)

    def validate(self):
        if "license: made-up" in json.loads(self.body)["content"]:
            return self.answer({"errors": [{"message": '"license" must be one of the list'}]}, 400)
        self.answer({})

    def listing(self):
        models = [
            {"id": name, "cardData": ModelCard(repo.files["README.md"].decode()).data.to_dict()}
            for name, repo in self.server.repos.items()
            if "README.md" in repo.files and not name.startswith("spaces/")
            if self.token == TOKEN or not repo.private
        ]
        models = [model for model in models if set(self.query["filter"]) <= set(model["cardData"].get("tags", ()))]
        end = int(self.query.get("cursor", [0])[0]) + PAGE
        following = f"{self.server.url}/api/models?{urlencode(self.query | {'cursor': end}, doseq=True)}"
        self.answer(models[end - PAGE : end], headers={"Link": f'<{following}>; rel="next"'} if models[end:] else {})

    def info(self, repo, **where):
        found, sha = self.find(repo, **where)
        siblings = [{"rfilename": name, "size": len(content)} for name, content in found.commits[sha].items()]
        self.answer({"id": repo, "sha": sha, "private": found.private, "siblings": siblings})

    def tree(self, **where):
        found, sha = self.find(**where)
        self.answer(
            [
                {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
                for name, content in found.commits[sha].items()
            ]
        )

    def preupload(self, **where):
        self.find(**where)
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        self.answer({"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]})

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for large in objects:
            large["actions"] = {"upload": {"href": f"{self.server.url}/large/{large['oid']}"}}
        self.answer({"transfer": "basic", "objects": objects})

    def store(self, oid):
        self.server.large_files[oid] = self.body
        self.answer({})

    def commit(self, repo, kind):
        if self.token != TOKEN:
            raise Refusal(403, "")
        found, _ = self.find(repo, kind)
        files = dict(found.files)
        for line in map(json.loads, self.body.splitlines()):
            match line["key"], line["value"]:
                case "file", {"path": path, "content": content}:
                    files[path] = base64.b64decode(content)
                case "lfsFile", {"path": path, "oid": oid}:
                    files[path] = self.server.large_files[oid]
                case "deletedFile", {"path": path}:
                    del files[path]
        sha = found.commit(files, proposed := "create_pr" in self.query)
        page = f"{self.server.url}/{'spaces/' * (kind == 'spaces')}{repo}"
        request = {"pullRequestUrl": f"{page}/discussions/1"} if proposed else {}
        self.answer({"commitOid": sha, "commitUrl": f"{page}/commit/{sha}", **request})

    def resolve(self, name, **where):
        found, sha = self.find(**where)
        if (content := found.commits[sha].get(name)) is None:
            raise Refusal(404, "EntryNotFound")
        self.answer(content, headers={"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": sha})


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """An empty Hub that this process and its children talk to, logged in, with an empty download cache."""
    server, home = Hub(), tmp_path_factory.mktemp("hf")
    environment = {
        "HF_ENDPOINT": server.url,
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN": TOKEN,
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    # The client read its settings when it was imported.
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
    yield server
    server.stop()
