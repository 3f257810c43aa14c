"""The charts. Each is drawn for one workload and one kind of load, and only if it has something to show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from orchestrator.analysis.comparison import Comparison
from orchestrator.report import wording
from orchestrator.report.charts import canvas
from orchestrator.report.charts.canvas import Looks

_MAX_PANELS = 12
_MAX_TICKS = 12
_SPEEDUP = "speedup over the baseline (×)"
_AXES = {"concurrency": "concurrency", "rate": "request rate (requests/s)"}


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    png: bytes


def draw_charts(comparison: Comparison) -> list[Chart]:
    info, cells = comparison.info, pd.DataFrame(_records(comparison))
    if cells.empty:
        return []
    looks = canvas.looks([service.name for service in info.services])
    charts = []
    with canvas.house_style():
        for (workload, kind), sweep in cells.groupby(["workload", "kind"], sort=False):
            for name, (subject, plot) in _PLOTS.items():
                if (figure := plot(sweep, looks)) is None:
                    continue
                stem, title = f"{name}_{kind}", wording.marked(info, subject)
                if len(info.workloads) > 1:
                    stem, title = f"{stem}_{workload}", f"{title}, workload {workload}"
                charts.append(Chart(stem, title, canvas.png(figure, title)))
    return charts


def _records(comparison: Comparison) -> Iterator[dict[str, object]]:
    for result in comparison.results:
        service, load = result.service, result.cell.load
        yield {
            "service": service.name,
            "family": f"{service.engine} {service.variant or service.spec_method}",
            "k": service.spec_tokens or np.nan,
            "workload": result.cell.workload,
            "kind": "rate" if load.request_rate else "concurrency",
            "load": load.request_rate or load.concurrency or 0,
            "place": str(load),
            "throughput": result.throughput or np.nan,
            "positions": None if result.status == "failed" else result.figures.acceptance_by_position,
            # A baseline is the line at 1, not a series.
            "speedup": np.nan if result.baseline is result else result.speedup or np.nan,
        }


def _speedup(sweep: pd.DataFrame, looks: Looks) -> Figure | None:
    return _by_load(sweep, looks, "speedup", _SPEEDUP, line_at=1)


def _throughput(sweep: pd.DataFrame, looks: Looks) -> Figure | None:
    return _by_load(sweep, looks, "throughput", "output tokens/s")


def _by_load(
    sweep: pd.DataFrame, looks: Looks, column: str, unit: str, line_at: float | None = None
) -> Figure | None:
    known = sweep.dropna(subset=column)
    if len(known) < (1 if line_at else 2):  # a lone figure has nothing to be seen against
        return None
    if known["load"].nunique() == 1:
        return _bars(known, looks, column, unit, line_at)
    figure, [axes] = canvas.panels(1, 4.2)
    shown = {name: looks[name] for name in known["service"]}
    for name, look in shown.items():
        line = sweep[(sweep["service"] == name) & (sweep["load"] > 0)]  # a failed cell leaves a gap
        axes.plot(line["load"], line[column], **look)
    loads = sorted(set(sweep["load"]) - {0})
    ticks = loads[:: -(-len(loads) // _MAX_TICKS)]
    axes.set(xscale="log", xlabel=_AXES[sweep["kind"].iloc[0]], ylabel=unit)
    axes.set_xticks(ticks, [f"{load:g}" for load in ticks])
    axes.minorticks_off()
    if line_at:
        axes.axhline(line_at, color="grey", linewidth=1)
    else:
        axes.set_ylim(bottom=0)
    canvas.add_legend(figure, shown)
    return figure


def _bars(known: pd.DataFrame, looks: Looks, column: str, unit: str, line_at: float | None) -> Figure:
    figure, [axes] = canvas.panels(1, 0.7 + 0.28 * len(known))
    places, names = range(len(known)), known["service"]
    bars = axes.barh(places, known[column], color=[looks[name]["color"] for name in names])
    axes.bar_label(bars, [wording.number(value) for value in known[column]], padding=3)
    axes.set_yticks(places, [canvas.label(name) for name in names])
    axes.set(xlabel=unit, title=known["place"].iloc[0], xmargin=0.12, ylim=(len(known) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)
    if line_at:
        axes.axvline(line_at, color="grey", linewidth=1)
    return figure


def _speedup_by_k(sweep: pd.DataFrame, looks: Looks) -> Figure | None:
    known = sweep.dropna(subset=["k", "speedup"])
    known = known[known.groupby("family")["k"].transform("nunique") > 1]
    if known.empty:
        return None
    loads = sorted(set(known["load"]))
    loads = [loads[round(at)] for at in np.linspace(0, len(loads) - 1, min(len(loads), _MAX_PANELS))]
    figure, panels = canvas.panels(len(loads), 3.2)
    ticks = sorted(set(known["k"]))
    for axes, load in zip(panels, loads, strict=True):
        points = known[known["load"] == load].sort_values("k", kind="stable")
        for _, family in points.groupby("family", sort=False):
            axes.plot(family["k"], family["speedup"], color="#b0b0b0", linewidth=1)
        for name, k, speedup in zip(points["service"], points["k"], points["speedup"], strict=True):
            axes.plot(k, speedup, markersize=8, **looks[name])
        axes.axhline(1, color="grey", linewidth=1)
        axes.set(title=points["place"].iloc[0], xlabel="k (tokens drafted a step)", xmargin=0.1)
        axes.set_xticks(ticks, [f"{k:g}" for k in ticks])
    panels[0].set_ylabel(_SPEEDUP)
    canvas.add_legend(figure, {name: looks[name] | {"linestyle": ""} for name in known["service"]})
    return figure


def _acceptance(sweep: pd.DataFrame, looks: Looks) -> Figure | None:
    """Acceptance hardly depends on the load, so each service is drawn once."""
    known = sweep.dropna(subset="positions").sort_values("load", kind="stable").drop_duplicates("service")
    if known.empty:
        return None
    figure, [axes] = canvas.panels(1, 4.2)
    for name, shares in zip(known["service"], known["positions"], strict=True):
        axes.plot(range(1, len(shares) + 1), [100 * share for share in shares], clip_on=False, **looks[name])
    longest = max(map(len, known["positions"]))
    axes.set_xticks(range(1, longest + 1, -(-longest // _MAX_TICKS)))
    place = known["place"].iloc[0] if known["load"].nunique() == 1 else "each service at its lowest load"
    axes.set(
        title=place, xlabel="position in the draft", ylabel="drafts accepted this far (%)", ylim=(0, 100)
    )
    canvas.add_legend(figure, {name: looks[name] for name in known["service"]})
    return figure


_PLOTS: dict[str, tuple[str, Callable[[pd.DataFrame, Looks], Figure | None]]] = {
    "speedup": ("Speedup by load", _speedup),
    "speedup_by_k": ("Speedup by draft length", _speedup_by_k),
    "throughput": ("Output throughput", _throughput),
    "acceptance": ("Acceptance by position", _acceptance),
}
