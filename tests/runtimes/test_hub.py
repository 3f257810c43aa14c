"""The real hub client against a stand-in hub on loopback."""

import hashlib
import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from orchestrator.model.errors import LaunchError
from orchestrator.model.events import Events
from orchestrator.runtimes.caches import hub_cache
from orchestrator.runtimes.hub import fetch_model, needed_files

COMMIT = "c" * 40
FILES = {
    "config.json": b"{}",
    "model.safetensors": b"w" * 998,
    "pytorch_model.bin": b"b",
    "onnx/m.onnx": b"o",
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.partition(f"/resolve/{COMMIT}/")[2]
        status, code = self.server.refusals.get("file" if name else "info", (200, ""))
        siblings = [{"rfilename": file, "size": len(data)} for file, data in FILES.items()]
        body = FILES.get(name) or json.dumps({"id": "org/m", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.server.sent.append(name)
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


class Recording(Events):
    def __init__(self):
        self.progress, self.warnings = [], []

    def warn(self, message):
        self.warnings.append(message)

    @contextmanager
    def download(self, what):
        yield lambda *progress: self.progress.append(progress)


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.refusals, server.sent = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_weights_are_fetched_once_in_one_format(hub):
    events = Recording()
    assert fetch_model("org/m", events) == fetch_model("org/m", events) == COMMIT
    assert sorted(filter(None, hub.sent)) == ["config.json", "model.safetensors"]
    assert events.progress[-1] == (1000, 1000)
    assert (hub_cache() / "models--org--m" / "refs" / "main").read_text() == COMMIT


def test_the_cache_serves_when_the_hub_is_down(hub):
    fetch_model("org/m", Events())
    hub.refusals["info"] = (503, "")
    events = Recording()
    assert fetch_model("org/m", events) == COMMIT
    assert "cached revision" in events.warnings[0]


@pytest.mark.parametrize(
    ("step", "refusal", "words", "transient"),
    [
        ("info", (404, "RepoNotFound"), "not found", False),
        ("file", (403, "GatedRepo"), "gated.*HF_TOKEN", False),
        ("info", (503, ""), "could not be fetched", True),
    ],
)
def test_a_refusal_is_explained(hub, step, refusal, words, transient):
    hub.refusals[step] = refusal
    with pytest.raises(LaunchError, match=words) as caught:
        fetch_model("org/m", Events())
    assert caught.value.transient is transient


def test_a_model_that_cannot_fit_is_not_begun(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=999))
    with pytest.raises(LaunchError, match="larger disk"):
        fetch_model("org/m", Events())
    assert not any(hub.sent)


def test_the_only_copy_of_the_weights_is_kept():
    assert needed_files(["pytorch_model.bin", "original/a.pth"]) == ["pytorch_model.bin"]
    assert needed_files(["consolidated.safetensors"]) == ["consolidated.safetensors"]
    assert needed_files(["consolidated.safetensors", "model-1.safetensors"]) == ["model-1.safetensors"]
