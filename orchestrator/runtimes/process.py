"""A server as a local process in a session of its own."""

import os
import shutil
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from orchestrator.model import secrets
from orchestrator.model.errors import LaunchError
from orchestrator.model.events import Events
from orchestrator.runtimes.base import LOOPBACK, ServerSpec
from orchestrator.runtimes.gpus import NO_GPU, visible_gpus
from orchestrator.runtimes.logs import LogWriter
from orchestrator.runtimes.ports import free_port

GRACE_S = 10.0
# Inherited by all that a server starts, so it finds workers that have neither its session nor a parent.
MARK = "ORCHESTRATE_LAUNCH"
_KILL_S = 30.0  # a killed process can take a while to give its GPU memory back


class ProcessRuntime:
    def __init__(self, run_id: str, grace_s: float = GRACE_S) -> None:
        self._run_id = run_id
        self._grace_s = grace_s

    def problems(self, specs: Sequence[ServerSpec]) -> list[str]:
        if any(spec.gpus for spec in specs) and not visible_gpus():
            return [NO_GPU]
        return list(dict.fromkeys(_not_found(spec) for spec in specs if not _is_installed(spec)))

    def prepare(self, spec: ServerSpec, events: Events) -> str | None:
        return None

    def start(self, spec: ServerSpec, log: Path) -> "ProcessServer":
        if not _is_installed(spec):
            raise LaunchError(_not_found(spec))
        return ProcessServer(spec, log, f"{self._run_id}/{uuid.uuid4().hex}", self._grace_s)


class ProcessServer:
    def __init__(self, spec: ServerSpec, log: Path, mark: str, grace_s: float) -> None:
        port = free_port()
        self.url = f"http://{LOOPBACK}:{port}"
        self.command = spec.command(LOOPBACK, port)
        self._mark = mark
        self._grace_s = grace_s
        self._stopping = threading.Lock()
        self._stopped = False
        self._leader: subprocess.Popen[bytes] | None = None
        self._log: LogWriter | None = None
        try:
            self._launch(spec, log)
        except BaseException:
            self._grace_s = 0
            self.stop()
            raise

    def ended(self) -> str | None:
        status = self._leader.poll() if self._leader else None
        if status is None:
            return None
        if status >= 0:
            return f"exited with status {status}"
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"

    def stop(self) -> None:
        with self._stopping:
            if self._stopped:
                return
            members = self._members()
            try:
                _signal_and_wait(members, signal.SIGTERM, self._grace_s)
            finally:  # a second Ctrl-C cuts the grace short
                self._kill(members)
            if self._leader:
                with suppress(subprocess.TimeoutExpired):
                    self._leader.wait(1)
            if self._log:
                self._log.finish()
            self._stopped = True

    def _launch(self, spec: ServerSpec, log: Path) -> None:
        env = {"PYTHONUNBUFFERED": "1", **os.environ, **spec.env, MARK: self._mark}
        # Our ids are NVML's, which counts in PCI order; CUDA's default is fastest first.
        env |= {"CUDA_VISIBLE_DEVICES": ",".join(spec.gpus), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        secrets.remember_env(env)
        for value in secrets.flag_secrets(self.command).values():
            secrets.remember(value)
        try:
            self._leader = subprocess.Popen(
                self.command,
                bufsize=0,
                cwd=spec.workdir,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise LaunchError(f"`{self.command[0]}` could not be run: {error}") from error
        assert self._leader.stdout
        self._log = LogWriter(_chunks(self._leader.stdout), log)

    def _kill(self, known: set[psutil.Process]) -> None:
        deadline = time.monotonic() + _KILL_S
        # Look again each time: a dying server may start another worker.
        while (left := set(filter(_alive, known | self._members()))) and time.monotonic() < deadline:
            _signal_and_wait(left, signal.SIGKILL, 1)

    def _members(self) -> set[psutil.Process]:
        session = self._session()
        members = set()
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if os.getsid(pid) == session or process.environ().get(MARK) == self._mark:
                    members |= {process, *process.children(recursive=True)}
        return members

    def _session(self) -> int | None:
        leader = self._leader
        if leader is None or (leader.poll() is not None and psutil.pid_exists(leader.pid)):
            return None  # the number has gone to somebody else
        return leader.pid


def _chunks(pipe: IO[bytes]) -> Iterator[bytes]:
    with pipe:
        while chunk := pipe.read(65536):
            yield chunk


def _alive(process: psutil.Process) -> bool:
    try:
        # A process shows as a zombie as soon as its first thread has gone.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False


def _signal_and_wait(processes: set[psutil.Process], number: int, seconds: float) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
    deadline = time.monotonic() + seconds
    while any(map(_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.005)


def _is_installed(spec: ServerSpec) -> bool:
    program, folder = spec.program[0], spec.workdir or Path.cwd()
    if os.sep in program:
        return shutil.which(folder / program) is not None
    entries = os.get_exec_path({**os.environ, **spec.env})
    return any(shutil.which(folder.absolute() / entry / program) for entry in entries)


def _not_found(spec: ServerSpec) -> str:
    return (
        f"The program `{spec.program[0]}` was not found, or is not executable. "
        "Install it, give its path in the engine's `command`, or use `runtime: docker`."
    )
