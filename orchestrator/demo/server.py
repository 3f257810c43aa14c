"""Finds a `llama-server`, or installs one into the cache."""

import shutil
import subprocess
from pathlib import Path

from orchestrator.demo.needs import building, require_extra
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events
from orchestrator.model.paths import cache_dir

NEEDED_FLAGS = ("--spec-type", "--spec-ngram-simple-size-m")
HELP_TIMEOUT_S = 120  # a GPU build compiles its kernels before it prints anything


def llama_server(events: Events) -> Path:
    """The one on PATH, or else the cached one, which is installed on first use."""
    if found := shutil.which("llama-server"):
        program = Path(found).absolute()
        _check_flags(program, "Upgrade it, or take it off PATH and the demo installs its own.")
        return program
    prefix = cache_dir() / "llama.cpp"
    program = prefix / "bin" / "llama-server"
    # A conda prefix has its own path written into its files, so it cannot be built aside and renamed.
    complete = prefix / ".complete"
    if complete.exists() and program.exists():
        return program
    require_extra("rattler")
    from orchestrator.demo.conda import install_llama_cpp

    with building(prefix, events):
        if not (complete.exists() and program.exists()):
            shutil.rmtree(prefix, ignore_errors=True)
            events.say(f"Installing llama.cpp from conda-forge into {prefix}")
            install_llama_cpp(prefix, events)
            _check_flags(program, "Put a llama-server that works on this machine on PATH.")
            complete.touch()
    return program


def _check_flags(program: Path, advice: str) -> None:
    try:
        shown = subprocess.run(
            [program, "--help"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=HELP_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{program} does not run: {error}. {advice}") from error
    text = shown.stdout + shown.stderr
    missing = [flag for flag in NEEDED_FLAGS if flag not in text]
    if missing and shown.returncode:
        cause = text.strip().rpartition("\n")[2] or f"exit status {shown.returncode}"
        raise InputError(f"{program} does not run: {cause}. {advice}")
    if missing:
        raise InputError(f"{program} is too old: it has no {missing[0]} (build 9222 has). {advice}")
