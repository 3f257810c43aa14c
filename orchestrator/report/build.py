"""Turns a run directory into its summary, charts and report. The same directory gives the same bytes."""

from dataclasses import dataclass, replace

from orchestrator.analysis.comparison import Comparison, compare
from orchestrator.analysis.figures import Figures, measure
from orchestrator.analysis.imported.pooling import reported_figures
from orchestrator.analysis.verdict import Sweep, decide
from orchestrator.model.cell import Cell
from orchestrator.model.regression import Judgement
from orchestrator.model.run import RunInfo
from orchestrator.model.service import SIMULATED_VERSION
from orchestrator.report import html, markdown, summary, wording
from orchestrator.report.document import Block, Heading, Image, Table
from orchestrator.report.headline import headline
from orchestrator.report.nights import text as regressions
from orchestrator.report.sections import (
    answer,
    deploy,
    details,
    gpus,
    problems,
    same_text,
    setup,
    sources,
    speculation,
    sweep,
    tables,
)
from orchestrator.report.verdict_data import Data, verdict_data
from orchestrator.store.rundir import RunDir


@dataclass(frozen=True)
class Outcome:
    rows: list[summary.Row]
    verdict: Data
    complete: bool  # every cell is ok
    headline: list[str]  # plain text, never markup


def analyse(run: RunDir) -> Comparison:
    info = run.read_info()
    # A matrix may also name the simulated server as its `command`.
    info.simulated |= any(one.engine_version == SIMULATED_VERSION for one in info.launches)
    return compare(info, ((cell, _figures(run, info, cell)) for cell in run.read_cells()))


def conclude(run: RunDir, comparison: Comparison, sweeps: list[Sweep]) -> Outcome:
    """Writes nothing."""
    results, lines = comparison.results, headline(comparison, sweeps)
    return Outcome(
        rows=[summary.row(one, run.cell_file(one.cell), comparison.info.simulated) for one in results],
        verdict=verdict_data(comparison, sweeps, lines),
        complete=bool(results) and all(result.status == "ok" for result in results),
        headline=lines,
    )


def build_report(run: RunDir, redraw: bool = True) -> Outcome:
    """Without `redraw`, the charts of the last build are taken as they are."""
    comparison = analyse(run)
    sweeps = decide(comparison)
    outcome = conclude(run, comparison, sweeps)
    run.write(run.summary_json, summary.as_json(outcome.rows))
    run.write(run.summary_csv, summary.as_csv(outcome.rows))
    run.write(run.verdict_json, summary.as_json(outcome.verdict))
    info = comparison.info
    charts = _write_charts(run, info, sweeps, redraw)
    blocks = _document(comparison, sweeps, list(charts), run.read_judgement())
    images = {image.path: png for image, png in charts.items()}
    run.write(run.report_md, markdown.render(blocks))
    run.write(run.report_html, html.render(blocks, wording.marked(info, info.name), images))
    return outcome


def _figures(run: RunDir, info: RunInfo, cell: Cell) -> Figures:
    own = [one for one in cell.kept_passes if not one.reported]
    if cell.kept_passes and not own:
        return reported_figures(cell.kept_passes, cell.load)
    passes = ((one, run.read_requests(one)) for one in own)
    return measure(passes, cell.load, info.service(cell.service), info.slo)


def _write_charts(run: RunDir, info: RunInfo, sweeps: list[Sweep], redraw: bool) -> dict[Image, bytes]:
    # Loaded once the records are let go, so that their memory and matplotlib's do not add up.
    from orchestrator.report.charts.plots import draw_charts, drawn_charts

    stale = set(run.charts.glob("*.png"))
    images = {}
    pngs = {} if redraw else {path.stem: path.read_bytes() for path in stale}
    for chart in draw_charts(info, sweeps) if redraw else drawn_charts(info, sweeps, pngs):
        path = run.charts / f"{chart.name}.png"
        run.write(path, chart.png)
        stale.discard(path)
        images[Image(chart.title, run.relative(path))] = chart.png
    for path in stale:
        path.unlink(missing_ok=True)
    return images


def _document(
    comparison: Comparison, sweeps: list[Sweep], images: list[Image], judgement: Judgement | None
) -> list[Block]:
    info = comparison.info
    lone, imported = sweep.is_lone_server(comparison), info.kind == "import"
    blocks: list[Block] = [
        *answer.opening(comparison),
        *_section("Throughput and latency by load", sweep.by_load(comparison) if lone else []),
        *_section("Verdict", [] if lone else answer.verdict(info, sweeps)),
        *_section("Regressions", regressions.section(judgement) if judgement else []),
        *_section("Failures", problems.failure_table(comparison)),
        *_section("Warnings", problems.warnings(comparison)),
        *_section("Notes", problems.notes(comparison)),
        *_section("Charts", [*images]),
        *_section("Deploying", [] if lone else deploy.deploying(info, sweeps)),
        *_section("Within the SLO", deploy.capacity(info, sweeps)),
        *_section("Comparison", [] if lone else tables.services(comparison)),
        *_section(gpus.title(comparison), gpus.gpus(comparison)),
        *_section("Acceptance" if lone else "Why it won or lost", speculation.why(comparison)),
        *_section("Same text", [] if lone else same_text.same_text(comparison)),
        *_section("The engine build by itself", tables.builds(comparison)),
        *_section("Details", details.details(comparison)),
        *_section("Sources", sources.sources(comparison)),
        *_section(
            "What the files say of the setup" if imported else "How it was run", setup.setup(comparison)
        ),
    ]
    if imported:
        blocks = [wording.without_unknowns(one) if isinstance(one, Table) else one for one in blocks]
    # Marked here, so that no section can forget it.
    return [
        replace(block, caption=wording.marked(info, block.caption)) if isinstance(block, Table) else block
        for block in blocks
    ]


def _section(title: str, blocks: list[Block]) -> list[Block]:
    filled = [block for block in blocks if not isinstance(block, Table) or block.columns]
    return [Heading(title), *filled] if filled else []
