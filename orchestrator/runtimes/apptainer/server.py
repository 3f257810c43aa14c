"""A server in an Apptainer container, which is a local process with other files."""

import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from orchestrator.runtimes import container
from orchestrator.runtimes.apptainer import program
from orchestrator.runtimes.apptainer.options import NO_USER_PACKAGES, exec_options
from orchestrator.runtimes.base import ServerSpec
from orchestrator.runtimes.caches import apptainer_cache, hub_cache
from orchestrator.runtimes.cleanup import family
from orchestrator.runtimes.process import ProcessServer

HOME = "/orchestrate/home"  # not /root, where images keep files of their own
_HUB = "/orchestrate/hub"
_IMAGE_MOUNTERS = ("squashfuse", "squashfuse_ll", "fuse-overlayfs", "fuse2fs", "gocryptfs")


def home_folder() -> Path:
    """Engines keep compiled kernels all over their home: in .cache, .triton, .nv and more."""
    return apptainer_cache() / "home"


def make_cache_folders() -> None:
    hub_cache().mkdir(parents=True, exist_ok=True)
    home_folder().mkdir(parents=True, exist_ok=True)


class ApptainerServer(ProcessServer):
    """Of a spec whose image is a file or folder."""

    def _invocation(self, spec: ServerSpec, ours: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        volumes = container.volumes(spec, [f"{hub_cache()}:{_HUB}:rw"])
        # Without --contain, which would cap /tmp at 64 MB and hide devices such as InfiniBand's.
        options = ["--home", f"{home_folder()}:{HOME}", "--no-mount", "cwd,hostfs"]
        options += exec_options(self.command[0], volumes, bool(spec.gpus), otherwise_in=HOME)
        inside = NO_USER_PACKAGES | container.environment(spec, _HUB) | ours
        return [program.find(), "exec", *options, str(spec.image), *self.command], program.environment(inside)

    def _end(self) -> family.Family:
        """The server first: it needs its files to shut down, and Apptainer would pass on a second SIGTERM."""
        try:
            family.end(lambda: set(filter(self._is_inside, self._members())), self._grace_s)
            if self._leader:
                with suppress(subprocess.TimeoutExpired):
                    self._leader.wait(min(1, self._grace_s))
        finally:
            left = super()._end()
        return left

    def _is_inside(self, process: psutil.Process) -> bool:
        if self._leader and process.pid == self._leader.pid:
            return False
        with suppress(psutil.Error):
            return process.name() not in _IMAGE_MOUNTERS
        return True
