"""Runs 8 SIMULATED services on one lane and on four, and compares the time taken and the speedups."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

LANES = 4
LOAD_S = 20  # each server's start, which stands for minutes of loading weights
SERVER = {
    "service": "vllm",
    "command": [sys.executable, "-m", "orchestrator.simulator"],
    "args": ["--sim-startup-s", LOAD_S, "--sim-step-ms", 20, "--sim-ttft-ms", 40],
}
MATRIX = {
    "name": "lanes",
    "model": "simulated",
    "runtime": "process",
    "gpus": 0,
    "engines": {"sim": SERVER},
    "spec_methods": ["none", "mtp"],
    "spec_tokens": [1, 2, 3, 4, 5, 6, 7],
    "concurrency": [4],
    "workload": {"num_prompts": 12, "max_tokens": 64, "warmup": 0},
    "repeats": 3,
}


class Trial(NamedTuple):
    seconds: float
    overhead_s: float  # a service: all but the servers' starts, the passes and the report
    report_s: float
    speedups: dict[str, float]


def read(path: Path) -> Any:
    return json.loads(path.read_text())


def timed(*args: str | Path) -> float:
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "orchestrator", *args], check=True, capture_output=True)
    return time.monotonic() - began


def trial(folder: Path, lanes: int) -> Trial:
    matrix, out = folder / f"{lanes}.yaml", folder / str(lanes)
    matrix.write_text(json.dumps(MATRIX | {"parallel": lanes}))
    seconds, report_s = timed("run", matrix, "--out", out), timed("report", out)
    rows = read(out / "summary.json")
    starts = sum(launch["startup_s"] for launch in read(out / "run.json")["launches"])
    overhead = (seconds - report_s - starts - sum(row["duration_s"] for row in rows)) / len(rows)
    return Trial(seconds, overhead, report_s, {row["service"]: row["speedup"] for row in rows})


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        serial, parallel = (trial(Path(folder), lanes) for lanes in (1, LANES))
    sooner = serial.seconds / parallel.seconds
    apart = max(abs(parallel.speedups[name] / speedup - 1) for name, speedup in serial.speedups.items())
    print(f"SIMULATED: {serial.seconds:.1f} s on one lane, {parallel.seconds:.1f} s on {LANES}")
    print(f"{sooner:.2f} times sooner (at least 3.3)")
    print(f"speedups at most {apart:.2%} apart (within 2%)")
    print(f"overhead {serial.overhead_s:.2f} s a service, on one lane (under 1)")
    print(f"and once a run, {serial.report_s:.1f} s for the report")
    return int(sooner < 3.3 or apart > 0.02 or serial.overhead_s >= 1)


if __name__ == "__main__":
    sys.exit(main())
