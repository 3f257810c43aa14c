"""Several services at once, on a stand-in for NVML."""

import signal

import psutil
import pytest

from tests.support.cli import (
    orchestrate,
    processes_with,
    read_json,
    rows,
    run_matrix,
    simulated_engine,
    start_orchestrate,
    wait_for,
    write_matrix,
)
from tests.support.nvml import Node
from tests.support.simulator import SIMULATOR

ENDLESS = {"num_prompts": 6, "max_tokens": 16, "duration": 120}


def launches(out):
    return read_json(out / "run.json")["launches"]


def passes(out, service):
    return read_json(out / f"{service}_c2.json")["passes"]


def test_services_run_side_by_side_along_nvlink_and_change_lanes(tmp_path):
    node = Node(tmp_path / "node", 6)
    for index, island in enumerate("ababcc"):
        node.set(index, island=island)
    node.set(5, used=30_000)
    engines = {"sim": simulated_engine("--sim-print-env", "CUDA_VISIBLE_DEVICES", "--api-key", "open-sesame")}
    workload = {"num_prompts": 6, "max_tokens": 16, "duration": 1.5}
    keys = {"gpus": 2, "parallel": "auto", "launches": 2, "engines": engines, "workload": workload}
    out = run_matrix(tmp_path, env=node.env, **keys)
    for service, other in [("sim-nospec", "sim-ngram-st3"), ("sim-ngram-st3", "sim-nospec")]:
        assert sorted(one["gpus"] for one in passes(out, service)) == [["0", "2"], ["1", "3"]]
        assert passes(out, service)[0]["neighbours"] == [other]
    assert len(launches(out)) == 4
    for launch in launches(out):
        assert ",".join(launch["gpus"]) in (out / launch["log_file"]).read_text()
    assert rows(out)["sim-ngram-st3", 2]["speedup"] > 1
    assert not [path for path in out.rglob("*.*") if b"open-sesame" in path.read_bytes()]
    assert not list(out.glob("logs/*.json"))
    assert "SIMULATED" in (out / "report.md").read_text()


def test_a_lane_with_a_bad_gpu_is_closed_and_a_bad_service_costs_only_itself(tmp_path):
    node = Node(tmp_path / "node", 2)
    picky = ["/bin/sh", "-c", '[ "$CUDA_VISIBLE_DEVICES" != 1 ] && exec "$@"', "sh", *SIMULATOR]
    broken = simulated_engine("--sim-exit-at-start", "no such flag", spec_methods=["none"])
    engines = {"sim": simulated_engine(command=picky), "bad": broken}
    out = run_matrix(tmp_path, env=node.env, status=1, gpus=1, parallel=2, engines=engines)
    statuses = {service: row["status"] for (service, _), row in rows(out).items()}
    assert statuses == {"sim-nospec": "ok", "sim-ngram-st3": "ok", "bad-nospec": "failed"}
    assert "lane 2 (GPU 1) alone" in (out / "report.md").read_text()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_every_lane_ends_with_the_run(tmp_path, number, status):
    engines = {"sim": simulated_engine("--sim-print-env", tmp_path)}
    matrix = write_matrix(tmp_path, parallel=2, engines=engines, workload=ENDLESS)
    with start_orchestrate("run", matrix, "--out", tmp_path / "out") as run:
        try:
            wait_for(lambda: len(processes_with(tmp_path)) == 2)
            family = psutil.Process(run.pid).children(recursive=True)
        finally:
            run.send_signal(number)
        assert "Traceback" not in run.communicate(timeout=60)[0]
    assert run.returncode == status
    wait_for(lambda: not any(map(alive, family)), 20)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_lane_whose_process_is_killed_costs_one_service(tmp_path):
    engines = {
        "doomed": simulated_engine("--sim-never-healthy", "--sim-print-env", tmp_path, spec_methods=["none"]),
        "sim": simulated_engine(),
    }
    matrix, out = write_matrix(tmp_path, parallel=2, engines=engines, startup_timeout=60), tmp_path / "out"
    with start_orchestrate("run", matrix, "--out", out) as run:
        wait_for(lambda: processes_with(tmp_path))[0].parent().kill()
        run.communicate(timeout=100)
    assert run.returncode == 1
    assert [row["error"] for row in rows(out).values()] == [
        "the process of lane 1 was ended by signal 9",
        None,
        None,
    ]
    assert not processes_with(tmp_path)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"gpus": 2, "parallel": 2}, "2 lanes need 4 GPUs, and 3 of one model can be used here"),
        ({"gpus": [0, 1], "parallel": 2}, "give `gpus` as a count"),
        ({"parallel": "many"}, "parallel"),
    ],
)
def test_lanes_that_cannot_be_had_are_refused(tmp_path, keys, words):
    node = Node(tmp_path / "node", 4)
    node.set(2, model="Another")
    done = orchestrate("run", write_matrix(tmp_path, **keys), "--out", tmp_path / "o", env=node.env, status=2)
    assert words in " ".join(done.stderr.split())
