"""Times `orchestrate report` on a synthetic run, and on one with ten times the requests."""

import os
import random
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from orchestrator.model.cell import DEFAULT_WORKLOAD, Cell, Load, Pass
from orchestrator.model.request import Ints, Request
from orchestrator.model.run import RunInfo, WorkloadInfo
from orchestrator.model.service import Service
from orchestrator.store.rundir import RunDir

DRAFT_LENGTHS = (None, 1, 3, 5, 7)
CONCURRENCIES = (1, 16, 64)
PASSES = 3
REQUESTS = 200
CHUNKS = 256
CATEGORIES = ("chat", "code", "maths", "summary")


def service(k: int | None) -> Service:
    name, method = (f"vllm-mtp-st{k}", "mtp") if k else ("vllm-nospec", None)
    return Service(
        name=name, engine="vllm", spec_method=method, variant=method, spec_tokens=k, baseline="vllm-nospec"
    )


def closed_loop(texts: list[str], concurrency: int, gap_us: float, rng: random.Random) -> list[Request]:
    patterns = [
        Ints([40_000, *(round(gap_us * rng.uniform(0.8, 1.2)) for _ in range(CHUNKS - 1))]) for _ in range(16)
    ]
    free_at, requests = [0.0] * concurrency, []
    for index, text in enumerate(texts):
        gaps, user = rng.choice(patterns), index % concurrency
        start = free_at[user]
        free_at[user] += sum(gaps) / 1e6
        requests.append(
            Request(
                prompt_id=str(index),
                category=CATEGORIES[index % len(CATEGORIES)],
                start_s=start,
                end_s=free_at[user],
                gaps_us=gaps,
                input_tokens=200,
                output_tokens=CHUNKS,
                text=text,
            )
        )
    return requests


def build_run(path: Path, count: int) -> None:
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 6))) for _ in range(2000)]
    texts = [" ".join(rng.choices(words, k=CHUNKS)) for _ in range(count)]
    run, services = RunDir(path), [service(k) for k in DRAFT_LENGTHS]
    workloads = {DEFAULT_WORKLOAD: WorkloadInfo(dataset="synthetic", temperature=0)}
    run.write_info(RunInfo(name="report_speed", simulated=True, services=services, workloads=workloads))
    for one in services:
        for concurrency in CONCURRENCIES:
            k = one.spec_tokens or 0
            gap_us = 10_000 * (1 + concurrency * (1 + k) / 100) / (1 + k) ** 0.4
            cell = Cell(service=one.name, load=Load(concurrency=concurrency), planned_passes=PASSES)
            run.write_cell(cell)
            for repeat in range(1, PASSES + 1):
                requests = closed_loop(texts, concurrency, gap_us * rng.gauss(1, 0.01), rng)
                duration = max(request.end_s for request in requests)
                run.add_pass(cell, Pass(duration_s=duration, repeat=repeat), requests)


def time_report(path: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak MiB."""
    command, start = (Path(sys.executable).with_name("orchestrate"), "report", path), time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"orchestrate report ended with status {os.waitstatus_to_exitcode(status)}")
    mebibyte = 2**20 if sys.platform == "darwin" else 2**10  # bytes there, KiB on Linux
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / mebibyte


def main() -> None:
    print(f"{'requests a pass':>15} {'seconds':>9} {'CPU s':>9} {'peak MiB':>9}")
    figures = []
    for count in (REQUESTS, 10 * REQUESTS):
        with tempfile.TemporaryDirectory() as folder:
            build_run(Path(folder), count)
            figures.append(time_report(Path(folder)))
        print(f"{count:>15}", *(f"{value:9.1f}" for value in figures[-1]), flush=True)
    print(f"{'ratio':>15}", *(f"{large / small:9.2f}" for small, large in zip(*figures, strict=True)))


if __name__ == "__main__":
    main()
