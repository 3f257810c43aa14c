"""Kills runs on simulated servers at seeded random moments, and resumes each until it ends.

Fails if a finished pass is lost or measured twice, or if anything is left running.
Usage: .venv/bin/python scripts/kill_and_resume.py [KILLS [SEED]]
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

LAUNCHES, REPEATS, CELLS = 2, 2, 4
LATEST_KILL_S = 3.0  # a run takes about twice that, so kills land in every stage of it
CLEAN_UP_S = 10


def write_matrix(folder):
    matrix = {
        "name": "killed",
        "model": str(folder),  # marks the servers' command lines as ours
        "runtime": "process",
        "gpus": 0,
        "engines": {"sim": {"service": "vllm", "command": [sys.executable, "-m", "orchestrator.simulator"]}},
        "spec_methods": ["none", "ngram"],
        "spec_tokens": [3],
        "concurrency": [1, 2],
        "workload": {"num_prompts": 3, "max_tokens": 8},
        "launches": LAUNCHES,
        "repeats": REPEATS,
    }
    (folder / "matrix.yaml").write_text(json.dumps(matrix))


def kept_passes(out):
    """Each with the bytes of its records. Reading also shows that no file is half written."""
    cells = [json.loads(path.read_text()) for path in out.glob("sim-*.json")]
    passes = [(cell, one) for cell in cells for one in cell["passes"] if not one["discarded"]]
    found = {
        (cell["service"], cell["load"]["concurrency"], one["launch"], one["repeat"]): (
            out / one["requests_file"]
        ).read_bytes()
        for cell, one in passes
    }
    assert len(found) == len(passes), "a pass was measured twice"
    return found


def assert_nothing_left(folder):
    deadline = time.monotonic() + CLEAN_UP_S
    while left := [
        one for one in psutil.process_iter(["cmdline"]) if str(folder) in (one.info["cmdline"] or [])
    ]:
        assert time.monotonic() < deadline, f"still running: {left}"
        time.sleep(0.05)


def finish_one_run(folder, chance, kills):
    """Returns how many of `kills` it took."""
    write_matrix(folder)
    out, before, used = folder / "out", {}, 0
    command = [sys.executable, "-m", "orchestrator", "run", folder / "matrix.yaml", "--out", out, "--resume"]
    while True:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        try:
            errors = process.communicate(timeout=chance.uniform(0.2, LATEST_KILL_S) if used < kills else 120)[
                1
            ]
        except subprocess.TimeoutExpired:
            process.kill()
            errors, used = process.communicate()[1], used + 1
        assert process.returncode in (0, -9) and used <= kills, errors
        assert_nothing_left(folder)
        after = kept_passes(out)
        assert before.items() <= after.items(), "a finished pass was lost or replaced"
        before = after
        if len(after) == LAUNCHES * REPEATS * CELLS and chance.random() < 0.5:
            kills = used  # or every further kill would land in the report
        if process.returncode == 0:
            statuses = [row["status"] for row in json.loads((out / "summary.json").read_text())]
            assert (statuses, len(after)) == (["ok"] * CELLS, LAUNCHES * REPEATS * CELLS)
            return used


def main(kills=50, seed=0):
    chance, done, runs = random.Random(seed), 0, 0
    while done < kills:
        with tempfile.TemporaryDirectory() as folder:
            done += finish_one_run(Path(folder), chance, kills - done)
        runs += 1
    print(f"{done} kills in {runs} runs: no pass lost or measured twice, and nothing left running")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
