import json
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest

from orchestrator.demo import conda, convert
from orchestrator.demo.server import llama_server
from orchestrator.demo.setup import prepare_demo
from orchestrator.demo.weights import gguf_model
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events

CURRENT = "echo --spec-type --spec-ngram-simple-size-m"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    folder = tmp_path / 'my "cache": é'
    monkeypatch.setenv("ORCHESTRATE_CACHE", str(folder))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return folder


@pytest.fixture(autouse=True)
def fetched(checkpoint, monkeypatch):
    """Stands in for the hub and conda-forge, and lists what they were asked for."""
    names = []

    def download(repo_id, name, **options):
        names.append(name)
        return str(checkpoint / name)

    def install(prefix, events):
        names.append("llama.cpp")
        write_server(prefix, CURRENT)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(conda, "install_llama_cpp", install)
    return names


def write_server(prefix, script):
    program = prefix / "bin" / "llama-server"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return program


def test_a_server_on_path_is_used_and_odd_paths_survive(tmp_path, cache, fetched):
    program = write_server(tmp_path, CURRENT)
    overrides = dict(override.split("=", 1) for override in prepare_demo(Events()))
    assert json.loads(overrides["engines.llama-cpp.command"]) == [str(program)]
    assert json.loads(overrides["model"]) == str(next(cache.rglob("*.gguf")))
    assert "llama.cpp" not in fetched


def test_demos_at_once_and_later_ones_fetch_everything_once(fetched):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(prepare_demo, [Events(), Events()])
    assert first == second == prepare_demo(Events())
    assert fetched.count("llama.cpp") == fetched.count("model.safetensors") == 1


@pytest.mark.parametrize(
    ("script", "message"),
    [("echo --draft-max", "too old: it has no --spec-type"), ("echo no libggml; exit 1", "run: no libggml")],
)
def test_an_unusable_server_on_path_is_explained(tmp_path, script, message):
    write_server(tmp_path, script)
    with pytest.raises(InputError, match=message):
        llama_server(Events())


def test_an_unfinished_install_is_done_again(cache):
    write_server(cache / "llama.cpp", "exit 1")
    assert CURRENT in llama_server(Events()).read_text()


def test_an_interrupted_conversion_leaves_no_model(cache, monkeypatch):
    def interrupted(checkpoint, target):
        target.write_bytes(b"GGUF")
        raise KeyboardInterrupt

    monkeypatch.setattr(convert, "convert", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gguf_model("org/tiny", Events())
    assert {path.suffix for path in (cache / "models").iterdir()} <= {".lock"}


@pytest.mark.parametrize("module", ["rattler", "gguf"])
def test_a_missing_extra_says_how_to_install_it(module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r'pip install "\.\[demo\]"'):
        prepare_demo(Events())


def test_no_network_is_explained(monkeypatch):
    def offline(*args, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"Cannot download org/tiny.*no route.*needs the network"):
        gguf_model("org/tiny", Events())


def test_a_cache_that_cannot_be_written_is_explained(cache):
    cache.write_text("a file")
    with pytest.raises(InputError, match="ORCHESTRATE_CACHE"):
        prepare_demo(Events())
