"""Servers that fail cost their own cells and nothing else."""

from tests.support.cli import after, read_json, rows
from tests.support.simulator import simulated


def test_each_faulty_server_costs_only_its_own_cells(site):
    engines = {
        "exits": site.engine("--sim-exit-at-start", "ValueError: no such kernel", "--sim-child"),
        "unwell": site.engine("--sim-never-healthy"),
        "hangs": site.engine("--sim-hang-after", 20, "--sim-once", site.folder / "hung"),
        "dies": site.engine("--sim-die-after", 20, "--sim-once", site.folder / "died"),
    }
    workload = {"num_prompts": 24, "max_tokens": 4, "hang_timeout": 1}
    site.finish(site.start(engines, concurrency=[1, 2], workload=workload, startup_timeout=6), 1)
    found = rows(site.out)
    for load in (1, 2):
        assert "no such kernel" in found["exits-nospec", load]["error"]
        assert "not healthy within" in found["unwell-nospec", load]["error"]
    for service in ("hangs-nospec", "dies-nospec"):
        lost, remaining = found[service, 1], found[service, 2]
        assert (lost["status"], lost["output_throughput"]) == ("failed", None)
        [partial] = read_json(site.out / lost["result_file"])["passes"]
        assert partial["discarded"]
        assert (remaining["status"], remaining["success_count"]) == ("ok", 24)
    launches = [launch["service"] for launch in read_json(site.out / "run.json")["launches"]]
    assert [launches.count(f"{name}-nospec") for name in engines] == [1, 1, 2, 2]
    assert not site.servers()


def test_a_taken_port_is_given_up_and_a_stranger_on_it_is_never_measured(site):
    refused, loading = site.folder / "refused", site.folder / "loading"
    run = site.start({gate.name: site.engine(gate=gate) for gate in (refused, loading)})

    def stranger_on_the_port_of(gate, *flags):
        site.reach(run, asked := gate.with_suffix(".asked"))
        return simulated("--port", after(asked.read_text().split(), "--port"), *flags)

    with stranger_on_the_port_of(refused, "--sim-never-healthy"):
        refused.touch()
        # This one is healthy while ours has yet to listen, and would fail any cell measured on it.
        with stranger_on_the_port_of(loading, "--sim-reject", "a stranger"):
            output = site.finish(run, 0)
    assert "already in use" in output
    assert "another program answers" in output
    assert [row["success_count"] for row in rows(site.out).values()] == [6, 6]
    assert not site.servers()


def test_lanes_run_on_either_runtime(site):
    site.finish(site.start({"one": site.engine(), "two": site.engine()}, parallel=2), 0)
    assert [row["status"] for row in rows(site.out).values()] == ["ok", "ok"]
    assert not site.servers()
