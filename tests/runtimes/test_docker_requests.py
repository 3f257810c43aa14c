"""What is asked of engines that a test machine lacks: with GPUs, a bridge, or a registry."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import MagicMock

import pytest
from docker.errors import APIError, ImageNotFound

from orchestrator.model.errors import LaunchError
from orchestrator.model.events import Events
from orchestrator.runtimes import registry
from orchestrator.runtimes.base import ServerSpec
from orchestrator.runtimes.cleanup import watchdog
from orchestrator.runtimes.docker import docker_engine, docker_removal
from orchestrator.runtimes.docker import runtime as docker
from orchestrator.runtimes.gpus.devices import NO_GPU

SPEC = ServerSpec("svc", ["vllm", "serve", "m"], ["--x"], image="vllm:1", gpus=["0", "2"])
CDI = {"DiscoveredDevices": [{"Source": "cdi", "ID": "nvidia.com/gpu=0"}]}


@pytest.fixture
def runtime(monkeypatch):
    monkeypatch.setattr(watchdog, "watch", MagicMock())  # these containers do not exist
    runtime = registry.create("docker", "run")
    runtime.client = client = MagicMock()
    client.info.return_value = client.version.return_value = {}
    client.api.networks.return_value = [{"Name": "bridge"}]
    container = client.containers.create.return_value
    container.ports = {"8000/tcp": [{"HostIp": "127.0.0.1", "HostPort": "40123"}]}
    container.wait.return_value = {"StatusCode": 137}
    container.attrs = {"State": {"OOMKilled": True}}
    return runtime


def asked(runtime):
    return runtime.client.containers.create.call_args.kwargs


def test_a_bridged_port_is_published_on_loopback_only(runtime, tmp_path):
    assert runtime.start(SPEC, tmp_path / "log").url == "http://127.0.0.1:40123"
    assert asked(runtime)["ports"] == {"8000/tcp": ("127.0.0.1", None)}
    assert asked(runtime)["entrypoint"] == [
        "vllm",
        "serve",
        "m",
        "--host",
        "0.0.0.0",
        "--port",
        "8000",
        "--x",
    ]


@pytest.mark.parametrize(
    ("form", "info", "engine", "cdi"),
    [
        ("auto", {}, "Engine", False),
        ("auto", CDI | {"Runtimes": {"nvidia": {}}}, "Engine", False),
        ("auto", CDI, "Engine", True),
        ("auto", {}, "Podman Engine", True),
        ("cdi", {}, "Engine", True),
        ("nvidia", CDI, "Engine", False),
    ],
)
def test_gpus_are_requested_in_the_form_that_the_engine_takes(runtime, tmp_path, form, info, engine, cdi):
    runtime.client.info.return_value = info
    runtime.client.version.return_value = {"Components": [{"Name": engine}]}
    runtime.start(replace(SPEC, gpu_request=form), tmp_path / "log")
    [request] = asked(runtime)["device_requests"]
    expected = ("cdi", ["nvidia.com/gpu=0", "nvidia.com/gpu=2"], []) if cdi else ("", ["0", "2"], [["gpu"]])
    assert (request.driver, request.device_ids, request.capabilities) == expected


def test_refused_ulimits_are_dropped(runtime, tmp_path):
    refusal = APIError("", explanation="error setting rlimit type 8")
    runtime.client.containers.create.return_value.start.side_effect = [refusal, None]
    runtime.start(SPEC, tmp_path / "log")
    assert [len(call.kwargs["ulimits"]) for call in runtime.client.containers.create.call_args_list] == [2, 0]


def test_a_kill_for_memory_is_named(runtime, tmp_path, until):
    assert "OOMKilled" in until(runtime.start(SPEC, tmp_path / "log").ended)


class Warnings(Events):
    def __init__(self):
        self.seen = []

    def warn(self, message):
        self.seen.append(message)


def test_a_container_that_cannot_be_removed_is_named_and_tried_again(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr(docker_removal, "REFUSED_S", 0)
    runtime.prepare(SPEC, events := Warnings())
    remove = runtime.client.api.remove_container
    remove.side_effect = APIError("", explanation="device or resource busy")
    runtime.start(SPEC, tmp_path / "log").stop()
    name = asked(runtime)["name"]
    [warning] = events.seen
    assert name in warning
    assert "resource busy" in warning
    remove.reset_mock(side_effect=True)
    runtime.start(SPEC, tmp_path / "log")
    remove.assert_called_once_with(name, force=True, v=True)


def test_an_engine_that_stays_away_is_waited_for_once(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr(docker, "OUTAGE_S", 0.3)
    runtime.client.ping.side_effect = ConnectionRefusedError
    for _ in range(2):
        runtime.client.ping.reset_mock()
        with pytest.raises(LaunchError, match="has not answered"):
            runtime.start(SPEC, tmp_path / "log")
    assert runtime.client.ping.call_count == 1


def test_no_gpu_is_one_problem_unless_the_engine_offers_some(runtime, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert runtime.problems([SPEC, SPEC]) == [NO_GPU]
    runtime.client.info.return_value = CDI
    assert runtime.problems([SPEC]) == []


def test_no_engine_is_one_problem_that_says_what_else_to_try(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    [problem] = registry.create("docker", "run").problems([SPEC, SPEC])
    assert "orchestrate demo" in problem
    assert "--rehearse" in problem


@pytest.mark.parametrize("address", ["tcp://node.invalid:2375", "ssh://me@node.invalid", ""])
def test_a_remote_engine_is_refused(monkeypatch, address):
    monkeypatch.setenv("DOCKER_HOST", address)
    from_context = MagicMock()
    from_context.api.base_url = "http+docker://ssh"
    monkeypatch.setattr(docker_engine.docker, "from_env", lambda: from_context)
    assert "another machine" in registry.create("docker", "run").problems([SPEC])[0]


def pull(runtime, steps, events):
    pulled = MagicMock(attrs={"RepoDigests": ["vllm@sha256:ab"]})
    runtime.client.images.get.side_effect = [ImageNotFound(""), pulled]
    runtime.client.api.pull.return_value = steps
    return runtime.prepare(SPEC, events)


def test_a_pull_reports_bytes_over_all_layers(runtime):
    seen = []

    class Watching(Events):
        @contextmanager
        def download(self, what):
            yield lambda *progress: seen.append(progress)

    steps = [
        {"id": "a", "status": "Downloading", "progressDetail": {"current": 1, "total": 10}},
        {"id": "b", "status": "Downloading", "progressDetail": {"current": 2, "total": 20}},
        {"id": "a", "status": "Download complete"},
    ]
    assert pull(runtime, steps, Watching()) == "sha256:ab"
    assert seen == [(1, 10), (3, 30), (12, 30)]


@pytest.mark.parametrize(("cause", "transient"), [("unexpected EOF", True), ("pull access denied", False)])
def test_an_error_inside_a_pull_fails_it(runtime, cause, transient):
    with pytest.raises(LaunchError, match=cause) as caught:
        pull(runtime, [{"error": cause}], Events())
    assert caught.value.transient is transient
