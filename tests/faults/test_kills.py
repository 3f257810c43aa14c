"""However the orchestrator ends, its servers end too."""

import os
import signal

import psutil
import pytest

from orchestrator.runtimes.cleanup.family import alive
from tests.support.cli import orchestrate, rows, wait_for


def start_stuck(site, *flags, marker="server", before=None, **keys):
    """A run whose last server hangs under load."""
    hung = site.folder / f"{marker}.hung"
    stuck = site.engine("--sim-hang-after", 1, "--sim-once", hung, *flags, marker=marker)
    run = site.start((before or {}) | {"stuck": stuck}, **keys)
    site.reach(run, hung)
    assert site.servers(marker)
    return run


def watchdog_of(run):
    [watchdog] = [child for child in psutil.Process(run.pid).children() if "reaper" in str(child.cmdline())]
    return watchdog


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_server_and_leaves_a_partial_report(site, number):
    run = start_stuck(site, before={"good": site.engine()})
    watchdog = watchdog_of(run)
    os.killpg(run.pid, number)
    site.finish(run, 128 + number)
    assert not site.servers()
    assert {service: row["status"] for (service, _), row in rows(site.out).items()} == {
        "good-nospec": "ok",
        "stuck-nospec": "skipped",
    }
    assert (site.out / "report.md").exists()
    wait_for(lambda: not alive(watchdog), 10)


def test_servers_are_gone_within_ten_seconds_of_sigkill(site):
    run = start_stuck(site, "--sim-child")
    watchdog = watchdog_of(run)
    held = {os.path.realpath(f"/proc/{watchdog.pid}/fd/{number}") for number in (1, 2)}
    assert (held, watchdog.open_files()) == ({os.devnull}, [])
    os.killpg(run.pid, signal.SIGKILL)
    wait_for(lambda: not site.servers(), 10)
    wait_for(lambda: not alive(watchdog), 10)


def test_clean_removes_what_a_power_cut_left_and_spares_a_live_run(site):
    live = start_stuck(site, marker="live", out=site.folder / "other")
    spared = len(site.servers("live"))
    run = start_stuck(site, "--sim-child")
    watchdog_of(run).kill()
    run.kill()
    run.wait()
    output = orchestrate("clean", env=site.env).stderr
    wait_for(lambda: not site.servers(), 10)
    # Beside other tests, one of their runs may have cleared it first.
    if "PYTEST_XDIST_WORKER" not in os.environ:
        assert ("container orchestrate-stuck" if site.client else "Removed process") in output
    assert live.poll() is None
    assert len(site.servers("live")) == spared
    live.kill()
    wait_for(lambda: not site.servers("live"), 10)
