"""Turns a run directory into its summary, charts and report. The same directory gives the same bytes."""

from dataclasses import dataclass, replace

from orchestrator.analysis.comparison import Comparison, compare
from orchestrator.analysis.figures import Figures, measure
from orchestrator.model.cell import Cell
from orchestrator.model.service import Service
from orchestrator.report import markdown, summary, wording
from orchestrator.report.document import Block, Heading, Image, Table
from orchestrator.report.headline import headline
from orchestrator.report.sections import answer, details, problems, setup, speculation, sweep, tables
from orchestrator.store.rundir import RunDir


@dataclass(frozen=True)
class Outcome:
    rows: list[summary.Row]
    complete: bool  # every cell is ok
    headline: list[str]  # plain text, never markup


def build_report(run: RunDir) -> Outcome:
    info = run.read_info()
    services = {service.name: service for service in info.services}
    comparison = compare(
        info, ((cell, _figures(run, cell, services[cell.service])) for cell in run.read_cells())
    )
    rows = [summary.row(result, run.cell_file(result.cell), info.simulated) for result in comparison.results]
    run.write(run.summary_json, summary.as_json(rows))
    run.write(run.summary_csv, summary.as_csv(rows))
    run.write(run.report_md, markdown.render(_document(comparison, _write_charts(run, comparison))))
    complete = bool(rows) and all(result.status == "ok" for result in comparison.results)
    return Outcome(rows, complete, headline(comparison))


def _figures(run: RunDir, cell: Cell, service: Service) -> Figures:
    return measure(((one, run.read_requests(one)) for one in cell.kept_passes), cell.load, service)


def _write_charts(run: RunDir, comparison: Comparison) -> list[Image]:
    # Loaded once the records are let go, so that their memory and matplotlib's do not add up.
    from orchestrator.report.charts.plots import draw_charts

    stale = set(run.charts.glob("*.png"))
    images = []
    for chart in draw_charts(comparison):
        path = run.charts / f"{chart.name}.png"
        run.write(path, chart.png)
        stale.discard(path)
        images.append(Image(chart.title, run.relative(path)))
    for path in stale:
        path.unlink(missing_ok=True)
    return images


def _document(comparison: Comparison, images: list[Image]) -> list[Block]:
    info = comparison.info
    lone = sweep.is_lone_server(comparison)
    blocks: list[Block] = [
        *answer.opening(comparison),
        *_section("Throughput and latency by load", sweep.by_load(comparison) if lone else []),
        *_section("Best service at each load", [] if lone else answer.best(comparison)),
        *_section("Failures", problems.failure_table(comparison)),
        *_section("Warnings", problems.warnings(comparison)),
        *_section("Notes", problems.notes(info)),
        *_section("Charts", [*images]),
        *_section("Comparison", [] if lone else tables.services(comparison)),
        *_section("Acceptance" if lone else "Why it won or lost", speculation.why(comparison)),
        *_section("The engine build by itself", tables.builds(comparison)),
        *_section("Details", details.details(comparison)),
        *_section("How it was run", setup.setup(info)),
    ]
    # Marked here, so that no section can forget it.
    return [
        replace(block, caption=wording.marked(info, block.caption)) if isinstance(block, Table) else block
        for block in blocks
    ]


def _section(title: str, blocks: list[Block]) -> list[Block]:
    filled = [block for block in blocks if not isinstance(block, Table) or block.columns]
    return [Heading(title), *filled] if filled else []
