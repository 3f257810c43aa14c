"""What follows from the verdict: commands, one setting for all loads, and capacity within the SLO."""

import json

from orchestrator.analysis.across import Schedule, Single
from orchestrator.analysis.verdict import Capacity, Sweep
from orchestrator.model.run import RunInfo, Slo
from orchestrator.report import wording
from orchestrator.report.document import Block, Bullets, Code, Heading, Inline, Paragraph, Table


def deploying(info: RunInfo, sweeps: list[Sweep]) -> list[Block]:
    chosen = [one.choice.service for sweep in sweeps for one in sweep.recommendations if one.choice]
    chosen += [sweep.single.service for sweep in sweeps if sweep.single]
    blocks: list[Block] = []
    for name, command in {service.name: service.deploy_command for service in chosen}.items():
        blocks += [Paragraph(f"To start {name}:"), Code(command)] if command else []
    for sweep in sweeps:
        own = [*_break_evens(sweep), *_single(sweep.single), *_schedule(sweep.schedule)]
        blocks += (
            [Heading(f"Workload {sweep.workload}", level=3), *own] if own and len(info.workloads) > 1 else own
        )
    return blocks


def capacity(info: RunInfo, sweeps: list[Sweep]) -> list[Block]:
    rows = [_capacity(info, sweep.workload, one) for sweep in sweeps for one in sweep.capacities]
    if not info.slo or not rows:
        return []
    return [
        Paragraph(_objective(info.slo)),
        Table(rows, numeric=("goodput", "goodput per GPU", "load per GPU")),
    ]


def _break_evens(sweep: Sweep) -> list[Block]:
    items = [
        f"{one.service.name} is ahead of its baseline at {one.ahead_at} and behind at "
        f"{one.behind_at}: it breaks even at roughly {float(f'{one.estimate:.2g}'):g} (interpolated)."
        for one in sweep.break_evens
    ]
    return [Bullets(items)] if items else []


def _single(single: Single | None) -> list[Block]:
    if single is None:
        return []
    losses = wording.listed(
        [f"{loss:.0%} at {load}" for load, loss in single.losses], most=len(single.losses)
    )
    loses = any(round(loss, 2) for _, loss in single.losses)
    cost = f"Against each load's own choice it loses {losses}." if loses else "It loses nothing at any load."
    return [Paragraph(f"The best single setting is {single.service.name}. {cost}")]


def _schedule(schedule: Schedule | None) -> list[Block]:
    if schedule is None:
        return []
    text = (
        "The engine can vary k with the batch size. This schedule is not yet measured: "
        "each k in it ran only by itself. "
        f"To try it, add it to the options of {schedule.service.name}."
    )
    return [Paragraph(text), Code(f'"{schedule.option}": {json.dumps(schedule.ranges)}')]


def _objective(slo: Slo) -> str:
    limits = {"TTFT": slo.ttft_ms, "TPOT": slo.tpot_ms, "E2E": slo.e2e_ms}
    kept = wording.listed([f"{name} {limit:g} ms" for name, limit in limits.items() if limit]) or "no limit"
    return (
        f"A load meets the SLO when {slo.attainment:.0%} of its requests succeed within {kept}. "
        "Goodput counts those requests per second, at the highest measured load that meets it."
    )


def _capacity(info: RunInfo, workload: str, one: Capacity) -> dict[str, Inline]:
    row: dict[str, Inline] = {
        "service": one.service.name,
        "workload": workload if len(info.workloads) > 1 else "",
    }
    if one.highest is None:
        return row | {"highest load": "met at no load"}
    goodput = one.highest.figures.metrics.get("goodput")
    per_gpu = {"goodput per GPU": one.per_gpu(goodput), "load per GPU": one.per_gpu(one.highest.level)}
    row |= {"highest load": str(one.highest.cell.load), "goodput": wording.number(goodput)}
    return row | {title: wording.number(value) for title, value in per_gpu.items() if value is not None}
