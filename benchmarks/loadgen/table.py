"""The results as markdown."""

import platform
import re
from collections.abc import Callable
from pathlib import Path

import psutil

from loadgen.trial import Trial

_COLUMNS: dict[str, Callable[[Trial], str]] = {
    "client": lambda t: t.tool,
    "concurrency": lambda t: f"{t.job.concurrency:,}",
    "CPU µs a chunk": lambda t: f"{t.observed.cpu_us_a_chunk:.1f}",
    "tokens/s (of ideal)": lambda t: f"{t.reported.throughput:,.0f} ({t.share_of_ideal:.1%})",
    "mean TTFT ms (error)": lambda t: f"{t.reported.mean_ttft_ms:,.1f} ({t.mean_ttft_error_ms:+,.1f})",
    "median TTFT ms (error)": lambda t: f"{t.reported.median_ttft_ms:,.1f} ({t.median_ttft_error_ms:+,.1f})",
    "server's own TTFT ms": lambda t: f"{t.observed.server_ttft_ms:,.1f}",
    "TPOT error": lambda t: f"{t.tpot_error:+.2%}",
    "s to first request": lambda t: f"{t.observed.first_request_s:.2f}",
    "peak RSS MB": lambda t: f"{t.observed.peak_rss_mb:,.0f}",
    "failed": lambda t: str(t.failed),
}


def table(trials: list[Trial]) -> str:
    rows = [list(_COLUMNS), ["---"] * len(_COLUMNS)]
    rows += [[cell(trial) for cell in _COLUMNS.values()] for trial in trials]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def notes(trial: Trial) -> list[str]:
    job, seen = trial.job, trial.observed
    start = f"- {trial.tool} at {job.concurrency:,}"
    lines = [f"{start} warned: {', '.join(trial.reported.warnings)}"] if trial.reported.warnings else []
    if (seen.requests, seen.chunks) != (job.requests, job.chunks):
        lines.append(
            f"{start} did other work: {seen.requests:,} requests and {seen.chunks:,} chunks, "
            f"not {job.requests:,} and {job.chunks:,}"
        )
    return lines


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return (
        f"{match[1] if match else platform.machine()}, {psutil.cpu_count()} logical cores shared by client "
        f"and server, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}"
    )
