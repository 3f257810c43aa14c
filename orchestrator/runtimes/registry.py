"""The runtimes, by the name that a matrix gives them."""

from collections.abc import Callable
from typing import NamedTuple

from orchestrator.runtimes.base import ALL_INTERFACES, LOOPBACK, Runtime


def _docker(run_id: str) -> Runtime:
    from orchestrator.runtimes.docker.runtime import DockerRuntime

    return DockerRuntime(run_id)


def _apptainer(run_id: str) -> Runtime:
    from orchestrator.runtimes.apptainer.runtime import ApptainerRuntime

    return ApptainerRuntime(run_id)


def _process(run_id: str) -> Runtime:
    from orchestrator.runtimes.process import ProcessRuntime

    return ProcessRuntime(run_id)


class _Entry(NamedTuple):
    create: Callable[[str], Runtime]
    in_container: bool
    can_bridge: bool


RUNTIMES = {
    "docker": _Entry(_docker, in_container=True, can_bridge=True),
    "apptainer": _Entry(_apptainer, in_container=True, can_bridge=False),
    "process": _Entry(_process, in_container=False, can_bridge=False),
}


def create(name: str, run_id: str) -> Runtime:
    """Connects to nothing and starts nothing."""
    return RUNTIMES[name].create(run_id)


def in_container(name: str) -> bool:
    return RUNTIMES[name].in_container


def listen_host(name: str, network: str) -> str:
    """A bridged container's own loopback cannot be reached through its published port."""
    return ALL_INTERFACES if RUNTIMES[name].can_bridge and network == "bridge" else LOOPBACK
