"""What all charts share: one look a service, the frame around the axes, and the PNG."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from orchestrator.report.wording import one_line

Looks = dict[str, dict[str, Any]]  # by service: keyword arguments of a line

# Okabe and Ito's palette without its yellow, which is faint on white. The counts 7, 9 and 4 share no factor,
# so colour and marker come round together only after 63 services.
_COLOURS = ("#000000", "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">")
_LINES = ("-", "--", "-.", ":")
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_WIDTH = 9.0  # inches
_PANELS_A_ROW = 3
_MAX_LABEL = 60
_TITLE_WIDTH = 75


def looks(services: Sequence[str]) -> Looks:
    return {
        name: {
            "color": _COLOURS[index % len(_COLOURS)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "linestyle": _LINES[index % len(_LINES)],
        }
        for index, name in enumerate(services)
    }


@contextmanager
def house_style() -> Iterator[None]:
    """Starts from matplotlib's defaults, so that a user's matplotlibrc does not change the bytes."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def label(name: str) -> str:
    """Shortened in the middle, since names differ at their ends."""
    text, half = one_line(name), _MAX_LABEL // 2
    return text if len(text) <= _MAX_LABEL else f"{text[:half]}…{text[-half:]}"


def panels(count: int, row_height: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / _PANELS_A_ROW)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(_WIDTH, 0.8 + rows * row_height), layout="constrained")
    axes = [figure.add_subplot(rows, columns, 1)]
    axes += [figure.add_subplot(rows, columns, place, sharey=axes[0]) for place in range(2, count + 1)]
    return figure, axes


def add_legend(figure: Figure, services: Looks) -> None:
    """Below the axes. The figure grows to hold it, so that it never covers or squeezes the data."""
    labels = [label(name) for name in services]
    columns = max(1, min(len(labels), int(_WIDTH / (0.8 + 0.075 * max(map(len, labels))))))
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(labels) / columns))
    handles = [Line2D([], [], **look) for look in services.values()]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, handlelength=3.5)


def png(figure: Figure, title: str) -> bytes:
    # Not wrap=True: that parses a $ as mathematics whatever the style says.
    figure.suptitle(textwrap.fill(one_line(title), _TITLE_WIDTH), fontweight="bold")
    out = io.BytesIO()
    figure.savefig(out, format="png", dpi=110, metadata={"Software": None})
    return out.getvalue()
