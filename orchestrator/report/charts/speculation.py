"""Where a speedup comes from: the draft length, the kind of prompt, and how far drafts are accepted."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from orchestrator.report.charts import canvas, marks
from orchestrator.report.charts.by_load import SPEEDUP
from orchestrator.report.charts.canvas import Looks

_MAX_PANELS = 12
_MAX_CATEGORIES = 20


def speedup_by_k(sweep: pd.DataFrame, looks: Looks) -> Figure | None:
    known = sweep.dropna(subset=["k", "speedup"])
    known = known[known.groupby("family")["k"].transform("nunique") > 1]
    if known.empty:
        return None
    loads = sorted(set(known["load"]))
    loads = [loads[round(at)] for at in np.linspace(0, len(loads) - 1, min(len(loads), _MAX_PANELS))]
    figure, panels = canvas.panels(len(loads), 3.4)
    ticks, families = sorted(set(known["k"])), list(known["family"].unique())
    for axes, load in zip(panels, loads, strict=True):
        points = known[known["load"] == load].sort_values("k", kind="stable")
        for family, rows in points.groupby("family", sort=False):
            at = (rows["k"] + marks.dodge(families.index(family), len(families), 0.6)).to_numpy()
            axes.plot(at, rows["speedup"], color="#b0b0b0", linewidth=1)
            for index, name in enumerate(rows["service"]):
                row = rows.iloc[[index]]
                marks.intervals(axes, at[[index]], row, looks[name]["color"])
                marks.series(axes, at[[index]], row["speedup"], row["barred"], looks[name])
        marks.line_at_one(axes)
        axes.set(title=points["place"].iloc[0], xlabel="k (tokens drafted a step)", xmargin=0.1)
        axes.set_xticks(ticks, [f"{k:g}" for k in ticks])
    panels[0].set(ylabel=SPEEDUP, ylim=marks.speedup_limits(known))
    drawn = set(known["service"])
    canvas.add_legend(
        figure, {name: look | {"linestyle": ""} for name, look in looks.items() if name in drawn}
    )
    canvas.explain(figure, known, intervals=True)
    return figure


def speedup_by_category(sweep: pd.DataFrame, looks: Looks) -> Figure | None:
    known = _at_lowest_load(sweep, "categories")
    every = sorted({name for gains in known["categories"] for name in gains})
    if len(every) < 2:
        return None
    names, rows = every[:_MAX_CATEGORIES], known.set_index("service")
    figure, facets = canvas.facets(known, looks, "decode speedup (×)")
    for axes, shown in facets:
        for index, (service, look) in enumerate(shown.items()):
            gains = [rows["categories"][service].get(name, np.nan) for name in names]
            at = np.arange(len(names)) + marks.dodge(index, len(shown), 0.6)
            marks.series(axes, at, gains, [rows["barred"][service]] * len(names), look | {"linestyle": ""})
        marks.line_at_one(axes)
        labels = [canvas.label(name, 16) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_xlim(-0.5, len(names) - 0.5)
    cut = f" The first {len(names)} of {len(every)} categories." if len(every) > len(names) else ""
    canvas.explain(figure, known, _place(known) + cut)
    return figure


def acceptance(sweep: pd.DataFrame, looks: Looks) -> Figure | None:
    """Acceptance hardly depends on the load, so each service is drawn once."""
    known = _at_lowest_load(sweep, "positions")
    if known.empty:
        return None
    positions = dict(zip(known["service"], known["positions"], strict=True))
    longest = max(map(len, positions.values()))
    figure, facets = canvas.facets(known, looks, "drafts accepted this far (%)")
    for axes, shown in facets:
        for name, look in shown.items():
            shares = 100 * np.array(positions[name])
            axes.plot(range(1, len(shares) + 1), shares, clip_on=False, **look)
        axes.set_xticks(range(1, longest + 1, -(-longest // marks.MAX_TICKS)))
        axes.set(xlabel="position in the draft", ylim=(0, 100))
    canvas.footnote(figure, _place(known))
    return figure


def _at_lowest_load(sweep: pd.DataFrame, column: str) -> pd.DataFrame:
    return sweep.dropna(subset=column).sort_values("load", kind="stable").drop_duplicates("service")


def _place(known: pd.DataFrame) -> str:
    return f"At {known['place'].iloc[0]}." if known["load"].nunique() == 1 else "Each at its lowest load."
