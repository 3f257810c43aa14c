"""A place to run a matrix, on either runtime, beside somebody else's container or process."""

import os
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.cli import processes_with, simulated_engine, start_orchestrate, wait_for, write_matrix
from tests.support.docker import host_volumes
from tests.support.simulator import SIMULATOR

# Runs the simulator. The first time, it notes its arguments in $0.asked and waits for the file $0.
GATE = """trap exit TERM
if [ ! -e "$0.asked" ]; then
    echo "$@" > "$0.part" && mv "$0.part" "$0.asked"
    until [ -e "$0" ]; do sleep 0.05; done
fi
exec "$@"
"""


class Site:
    def __init__(self, folder, cleanup, client=None, image=None, env=None):
        self.folder, self.client, self.image, self._cleanup = folder, client, image, cleanup
        self.out = folder / "out"
        self.env = {"HF_HOME": str(folder / "hf"), "ORCHESTRATE_CACHE": str(folder / "cache")} | (env or {})
        if not client:
            self.env["DOCKER_HOST"] = f"unix://{folder}/none"

    def engine(self, *args, gate=None, marker="server"):
        """Its processes and containers can be found by `marker`."""
        keys = {"command": ["/bin/sh", "-c", GATE, str(gate), *SIMULATOR]} if gate else {}
        if self.client:
            volumes = [*host_volumes(), f"{self.folder}:{self.folder}:rw"]
            keys |= {"image": self.image, "network": "host", "volumes": volumes}
        return simulated_engine(*args, "--sim-print-env", self.folder / marker, **keys)

    def start(self, engines, out=None, **keys):
        keys = {"spec_methods": ["none"], "spec_tokens": None, "model": str(self.folder / "model")} | keys
        (self.folder / "model").mkdir(exist_ok=True)
        runtime = "docker" if self.client else "process"
        matrix = write_matrix(self.folder, runtime=runtime, engines=engines, **keys)
        run = start_orchestrate("run", matrix, "--out", out or self.out, env=self.env)
        self._cleanup.callback(run.communicate)
        self._cleanup.callback(run.kill)
        return run

    def reach(self, run, path):
        """Waits until the run has made this file."""
        wait_for(lambda: path.exists() or run.poll() is not None, 120)
        assert path.exists(), run.communicate()[0]

    def finish(self, run, status):
        output = run.communicate(timeout=200)[0]
        assert "Traceback" not in output, output
        assert run.returncode == status, output
        return output

    def servers(self, marker="server"):
        word = str(self.folder / marker)
        containers = self.client.api.containers(all=True) if self.client else []
        return processes_with(word) + [one for one in containers if word in one["Command"]]


@contextmanager
def bystander_process():
    process = subprocess.Popen(["sleep", "600"])
    try:
        yield
        assert process.poll() is None
    finally:
        process.kill()
        process.wait()


@contextmanager
def bystander_container(client, image, **options):
    name = f"orchestrate-bystander-{os.urandom(4).hex()}"
    container = client.containers.run(
        image,
        ["/bin/sleep", "600"],
        name=name,
        detach=True,
        network_mode="none",
        volumes=host_volumes(),
        **options,
    )
    try:
        yield
        container.reload()
        assert container.status == "running"
    finally:
        container.remove(force=True)


@pytest.fixture
def make_site(tmp_path):
    with ExitStack() as cleanup:

        def make(client=None, image=None, env=None, **bystander):
            cleanup.enter_context(bystander_process())
            if client:
                cleanup.enter_context(bystander_container(client, image, **bystander))
            return Site(tmp_path, cleanup, client, image, env)

        yield make


@pytest.fixture(params=["process", pytest.param("docker", marks=pytest.mark.docker)])
def site(request, make_site):
    if request.param == "process":
        return make_site()
    return make_site(request.getfixturevalue("docker_client"), request.getfixturevalue("host_image"))
