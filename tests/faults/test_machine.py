"""Faults of the machine itself. These need root."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress

import docker
import pytest

from tests.support.cli import ROOT, rows
from tests.support.docker import import_host_image

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="needs root")


@pytest.fixture
def small_disk(tmp_path_factory):
    disk = tmp_path_factory.mktemp("disk")
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("may not mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))


def test_a_full_disk_is_named_and_keeps_the_finished_cells(small_disk, site):
    gate, out = site.folder / "gate", small_disk / "out"
    run = site.start({"first": site.engine(), "second": site.engine(gate=gate)}, out)
    site.reach(run, gate.with_suffix(".asked"))
    fill(small_disk)
    gate.touch()
    assert "No space left" in site.finish(run, 1)
    assert rows(out)["first-nospec", 2]["status"] == "ok"
    assert rows(out)["second-nospec", 2]["status"] == "skipped"
    assert (out / "report.md").stat().st_size
    assert not site.servers()


def test_a_full_disk_ends_a_lane_that_cannot_record_its_stop(small_disk, make_site):
    site = make_site()
    gates, out = {name: site.folder / name for name in ("first", "second")}, small_disk / "out"
    run = site.start({name: site.engine(gate=gate) for name, gate in gates.items()}, out, parallel=2)
    for gate in gates.values():
        site.reach(run, gate.with_suffix(".asked"))
    fill(small_disk)
    gates["first"].touch()
    assert "No space left" in site.finish(run, 1)
    assert [row["status"] for row in rows(out).values()] == ["skipped", "skipped"]
    assert not site.servers()


@pytest.fixture
def own_engine(docker_client):
    """The address of an engine that no other test uses, and a function that restarts it."""
    if not (shutil.which("dockerd") and shutil.which("busybox")):
        pytest.skip("needs dockerd and busybox")
    state = tempfile.mkdtemp(prefix="dockerd-")  # short, since it holds sockets

    def call(*functions):
        script = " && ".join([". .ci/docker.sh", *(f'{function} "$0"' for function in functions)])
        subprocess.run(["bash", "-c", script, state], cwd=ROOT, check=True)

    try:
        call("start_docker")
        yield f"unix://{state}/docker.sock", lambda: call("stop_docker", "start_docker")
    finally:
        call("stop_docker")
        subprocess.run(["umount", f"{state}/exec/netns/default"], capture_output=True)
        shutil.rmtree(state, ignore_errors=True)


@pytest.mark.docker
def test_a_restart_of_the_docker_engine_costs_one_cell(own_engine, make_site):
    address, restart = own_engine
    with closing(docker.DockerClient(address)) as client:
        bystander = {"restart_policy": {"Name": "always"}, "stop_signal": "SIGKILL"}
        site = make_site(client, import_host_image(client), {"DOCKER_HOST": address}, **bystander)
        hung = site.folder / "hung"
        run = site.start({"sim": site.engine("--sim-hang-after", 1, "--sim-once", hung)}, concurrency=[1, 2])
        site.reach(run, hung)
        restart()
        site.finish(run, 1)
        assert [rows(site.out)["sim-nospec", load]["status"] for load in (1, 2)] == ["failed", "ok"]
        assert not site.servers()
