import sys
import time

import pytest

from orchestrator.runtimes.base import ServerSpec

# Serves the working folder, so that a test can see which server answers.
SERVE = """
import http.server, signal
signal.signal(signal.SIGTERM, lambda *_: (print("last words", end=""), sys.exit(0)))
address = sys.argv[sys.argv.index("--host") + 1], int(sys.argv[sys.argv.index("--port") + 1])
server = http.server.HTTPServer(address, http.server.SimpleHTTPRequestHandler)
print("listening")
server.serve_forever()
"""


@pytest.fixture(autouse=True)
def private_caches(tmp_path, monkeypatch):
    for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("ORCHESTRATE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def python_spec():
    """A spec that runs some Python and then, if asked, an HTTP server."""

    def make(code="", serve=False, **fields):
        source = f"import os, sys, time\n{code}\n{SERVE if serve else ''}"
        return ServerSpec("svc", [sys.executable, "-c", source], [], **fields)

    return make


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return wait
