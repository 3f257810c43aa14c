import shutil

from orchestrator.report.build import build_report
from orchestrator.report.charts.canvas import looks
from orchestrator.store.rundir import RunDir


def charts(run):
    return {path.stem for path in run.charts.glob("*.png")}


def files(run):
    return {run.relative(path): path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


def test_a_moved_copy_rebuilds_to_the_same_bytes_and_loses_stale_charts(builder, tmp_path):
    for rank, service in enumerate(
        [builder.service(), *(builder.service(method="mtp", k=k) for k in (3, 5))]
    ):
        for concurrency in (1, 16):
            builder.measured(service, 100 * concurrency + rank, concurrency)
    moved = RunDir(shutil.copytree(builder.run.path, tmp_path / "moved"))
    moved.write(moved.charts / "stale.png", b"")
    build_report(builder.run)
    build_report(moved)
    assert files(moved) == files(builder.run)
    assert charts(moved) == {"speedup_concurrency", "speedup_by_k_concurrency", "throughput_concurrency"}
    assert all(f"(charts/{name}.png)" in moved.report_md.read_text() for name in charts(moved))


def test_one_figure_or_none_makes_no_chart(builder):
    builder.measured(builder.service(), 100)
    builder.cell(builder.service(method="mtp", k=3), error="died")
    build_report(builder.run)
    assert charts(builder.run) == set()


def test_workloads_and_rates_get_their_own_charts_and_a_dollar_is_no_formula(builder):
    services = [builder.service(method=method, k=3, baseline=None) for method in ("$^$", "mtp")]
    for service in services:
        builder.measured(service, 100, workload="$^$")
        for rate in (0.5, 2):
            builder.measured(service, 100, rate=rate, workload="chat")
    build_report(builder.run)
    assert charts(builder.run) == {"throughput_concurrency_$^$", "throughput_rate_chat"}


def test_thirty_services_differ_even_without_colour():
    styles = looks([str(index) for index in range(30)]).values()
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == 30
