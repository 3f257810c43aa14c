import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from orchestrator.store.rundir import RunDir
from tests.support.cli import (
    COMMAND,
    ROOT,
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


def test_a_matrix_is_measured_on_the_same_prompts_in_rotated_launches(tmp_path):
    out = run_matrix(tmp_path, model=str(tmp_path), concurrency=[1, 2], repeats=2, launches=2)
    summary = rows(out)
    assert len(summary) == 4
    for row in summary.values():
        assert (row["status"], row["success_count"], row["total_output_tokens"]) == ("ok", 24, 24 * 16)
        assert (out / row["result_file"]).is_file()
    spec, base = summary["sim-ngram-st3", 1], summary["sim-nospec", 1]
    assert spec["speedup"] == pytest.approx(spec["output_throughput"] / base["output_throughput"])
    run = RunDir(out)
    sent = {
        tuple(request.prompt_id for request in run.read_requests(one))
        for cell in run.read_cells()
        for one in cell.passes
    }
    assert len(sent) == 1
    launches = run.read_info().launches
    assert [launch.service for launch in launches] == [
        "sim-nospec",
        "sim-ngram-st3",
        "sim-ngram-st3",
        "sim-nospec",
    ]
    assert all("SIMULATED" in (out / launch.log_file).read_text() for launch in launches)
    assert not processes_with(tmp_path)


def test_dsv4_is_rehearsed_whole_without_a_download(tmp_path):
    env = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    done = orchestrate(
        "run", ROOT / "matrices/dsv4.yaml", "--rehearse", "--set", "launches=1", cwd=tmp_path, env=env
    )
    (out,) = (tmp_path / "bench_results").glob("dsv4_comparison_2*")
    assert [row["status"] for row in rows(out).values()] == ["ok"] * 15
    assert "SIMULATED" in done.stdout
    assert "SIMULATED" in (out / "report.md").read_text().splitlines()[0]
    assert len(list((out / "charts").glob("*.png"))) >= 3
    assert "\x1b" not in done.stderr
    assert " left)" in done.stderr
    assert not (tmp_path / "hub").exists()


def test_a_failed_service_costs_only_its_own_cells(tmp_path):
    engines = {
        "dead": simulated_engine("--sim-exit-at-start", "no such kernel", spec_methods=["none"]),
        "refusing": simulated_engine("--sim-reject", "min_p is not supported", spec_methods=["none"]),
        "sim": simulated_engine(),
    }
    out = run_matrix(tmp_path, engines=engines, status=1)
    summary = rows(out)
    assert "status 1" in summary["dead-nospec", 2]["error"]
    assert summary["dead-nospec", 2]["output_throughput"] is None
    assert "no such kernel" in (out / "logs/dead-nospec_l1.log").read_text()
    assert "min_p is not supported" in summary["refusing-nospec", 2]["error"]
    assert summary["sim-ngram-st3", 2]["speedup"] > 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_tears_down_and_leaves_a_report_of_the_finished_cells(tmp_path, stop):
    engines = {
        "sim": simulated_engine(spec_methods=["none"]),
        "slow": simulated_engine("--sim-step-ms", 5000),
    }
    out = tmp_path / "out"
    process = start_orchestrate(
        "run", write_matrix(tmp_path, model=str(tmp_path), engines=engines), "--out", out
    )
    next(line for line in process.stdout if "slow-nospec: healthy" in line)
    process.send_signal(stop)
    printed = process.communicate()[0]
    assert process.returncode == 128 + stop, printed
    assert [row["status"] for row in rows(out).values()] == ["ok", "skipped", "skipped"]
    wait_for(lambda: not processes_with(tmp_path), seconds=1)


def test_an_api_key_is_sent_and_never_stored(tmp_path):
    engine = simulated_engine("--api-key", "${LOGIN}", "--sim-print-env", "LOGIN", spec_methods=["none"])
    out = run_matrix(tmp_path, engines={"sim": engine}, env={"LOGIN": "open-sesame"})
    assert read_json(out / "summary.json")[0]["success_count"] == 6
    assert not [path for path in out.rglob("*") if path.is_file() and b"open-sesame" in path.read_bytes()]


def test_a_proxy_setting_does_not_divert_loopback(tmp_path):
    proxy = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), "http://127.0.0.1:9")
    out = run_matrix(tmp_path, spec_methods=["none"], startup_timeout=20, env=proxy | {"NO_PROXY": ""})
    assert rows(out)["sim-nospec", 2]["success_count"] == 6


@pytest.mark.parametrize("keys", [{"runtime": "docker", "gpus": 0}, {"runtime": "process", "gpus": 1}])
def test_without_docker_or_a_gpu_one_message_points_to_demo_and_rehearse(tmp_path, keys):
    env = {"DOCKER_HOST": f"unix://{tmp_path}/none", "CUDA_VISIBLE_DEVICES": ""}
    done = orchestrate("run", write_matrix(tmp_path, **keys), cwd=tmp_path, env=env, status=2)
    (message,) = done.stderr.splitlines()
    assert "demo" in message
    assert "--rehearse" in message
    assert not (tmp_path / "bench_results").exists()


def test_a_folder_that_holds_files_is_not_written_into(tmp_path):
    done = orchestrate("run", write_matrix(tmp_path), "--out", tmp_path, status=2)
    assert "already holds files" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["matrix.yaml"]


def test_a_terminal_gets_a_live_line_with_the_time_left(tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", write_matrix(tmp_path), "--out", tmp_path / "out"]
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert process.wait() == 0
    assert b"\r\x1b[K[########........]" in shown
    assert b" s left" in shown
