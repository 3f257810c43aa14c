"""Installs conda-forge's llama.cpp without conda."""

import asyncio
import itertools
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve
from rattler.install import InstallerReporter

from orchestrator.demo.needs import first_line
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events, Meter

# llama.cpp renames flags often. The lowest build in range is taken, and 9222 is the one tested.
VERSIONS = ">=9222,<10000"


class _Downloads(InstallerReporter):
    """Adds parallel downloads up into one figure. The inherited callbacks do nothing."""

    def __init__(self, meter: Meter, total: int) -> None:
        self._meter = meter
        self._total = total
        self._ids = itertools.count()
        self._done: dict[int, int] = {}

    def on_download_start(self, cache_entry: int) -> int:
        return next(self._ids)

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._done[download_idx] = progress
        self._meter(sum(self._done.copy().values()), self._total)  # called from several threads


def install_llama_cpp(prefix: Path, events: Events) -> None:
    try:
        asyncio.run(_install(prefix, events))
    except Exception as error:  # rattler's exceptions share no base class
        raise InputError(
            f"Cannot install llama.cpp from conda-forge: {first_line(error)}. "
            "The first demo needs the network, or a llama-server on PATH."
        ) from error


async def _install(prefix: Path, events: Events) -> None:
    build = "cpu*" if sys.platform == "linux" else "*"  # on Linux the others bring gigabytes of CUDA
    events.status("Looking up llama.cpp on conda-forge")
    packages = await solve(
        ["conda-forge"],
        [f"llama.cpp {VERSIONS} {build}"],
        virtual_packages=VirtualPackage.detect(),
        strategy="lowest-direct",
    )
    with events.download("llama.cpp") as meter:
        reporter = _Downloads(meter, sum(package.size or 0 for package in packages))  # type: ignore[abstract]
        await install(packages, prefix, show_progress=False, reporter=reporter)
