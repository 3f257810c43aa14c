"""The tables of evalscope's "Performance Test Summary Report", which hold a row or a block for each run."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from orchestrator.importers.evalscope.figures import SPREADS, Meaning, Run, plain

Row = tuple[int, list[str]]
_STATISTICS = {"avg": "mean", "p50": "p50", "p90": "p90", "p99": "p99", "max": "max"}
_METRICS: dict[str, Meaning] = {**SPREADS, "decodedtok/iter": ("tokens_per_step", 1)}
_COLUMNS: dict[str, Meaning] = {
    "rate": ("rate", 1),
    "num": ("requests", 1),
    "rps": ("request_throughput", 1),
    "gen/s": ("output_throughput", 1),
    "gentoks/s": ("output_throughput", 1),
    "success": ("success", 1),
    "successrate": ("success", 1),
    "metric": ("metric", 1),
    "decodedtok/iter": ("tokens_per_step", 1),
    **{name: (statistic, 1) for name, statistic in _STATISTICS.items()},
    **{
        name + label: (f"{_STATISTICS[name]}_{key}", scale)
        for name in ("avg", "p50", "p90", "p99")
        for label, (key, scale) in SPREADS.items()
        if label != "latms" and not label.startswith("latencym")  # latency has always been in seconds
    },
}


@dataclass
class Table:
    line: int
    headers: list[str]  # the first is the concurrency's
    rows: list[Row] = field(default_factory=list)


def is_first_header(cell: str) -> bool:
    return plain(cell) in ("conc", "conc…", "con…", "co…")


def add_table(table: Table, report: list[Run]) -> list[Run]:
    """The runs that this table opens. A table of further figures adds them to `report` and opens none."""
    columns = [("concurrency", 1.0), *(_meaning(header, _COLUMNS) for header in table.headers[1:])]
    keys = [column[0] if column else "" for column in columns]
    if "metric" in keys:
        if "mean" not in keys:  # no "avg" column: these are whole conversations, or windows of time
            return []
        runs = _blocks(table, columns, keys.index("metric"))
    else:
        runs = [_row(table, columns, row) for row in table.rows]
    if "request_throughput" in keys:
        return runs
    _join(report, runs, ("concurrency", "rate") if "rate" in keys else ("concurrency",))
    return []


def fill(run: Run, other: Run) -> None:
    run.reported.figures = other.reported.figures | run.reported.figures


def _meaning(label: str, known: dict[str, Meaning]) -> Meaning | None:
    """A label that a narrow terminal cut short counts only if it can be just one thing, in one unit."""
    parts = plain(label).split("…")
    if len(parts) > 4 or not parts[0]:
        return None
    pattern = re.compile(".*".join(map(re.escape, parts)))
    fitting = {meaning for name, meaning in known.items() if pattern.fullmatch(name)}
    return fitting.pop() if len(fitting) == 1 else None


def _row(table: Table, columns: list[Meaning | None], row: Row) -> Run:
    line, cells = row
    run = Run(line)
    if len(cells) != len(columns):
        run.note(line, f"a row has {len(cells)} cells under {len(columns)} headers; it is left out")
        return run
    success = ""
    for header, column, cell in zip(table.headers, columns, cells, strict=True):
        if column is None:
            if "…" in plain(header):
                run.note(table.line, f"the header '{header}' is cut short; its column is left empty")
        elif column[0] == "success":
            success = cell
        else:
            run.put(column, cell, header, line)
    _count_successes(run, success)
    return run


def _count_successes(run: Run, cell: str) -> None:
    """The table gives a rounded share, so counts are taken only where a single one rounds to it."""
    if not (found := re.fullmatch(r"(\d{1,3}(?:\.\d+)?) ?%", cell)):
        return
    share, figures = float(found[1]), run.reported.figures
    total = figures.get("requests", 0)
    count = round(total * min(share, 100) / 100)
    near = [n for n in (count - 1, count, count + 1) if total and 0 <= n <= total]
    if [n for n in near if abs(100 * n / total - share) <= 0.0501] == [count]:
        figures |= {"success_count": float(count), "fail_count": total - count}
    elif share != 100:
        run.note(run.line, f"{cell} of the requests succeeded; the table does not say how many")


def _blocks(table: Table, columns: list[Meaning | None], at: int) -> list[Run]:
    """A run's load stands on the first of its rows, and each row holds one metric."""
    runs: list[Run] = []
    run = None
    for line, cells in _unwrapped(table.rows, at):
        if len(cells) != len(columns):
            if run:
                run.note(line, "a row has the wrong number of cells; the rest of its block is left out")
            run = None  # it may have been the next run's first row
            continue
        if cells[0]:
            runs.append(run := _row(Table(table.line, table.headers[:at]), columns[:at], (line, cells[:at])))
        if run is None or not (metric := _meaning(cells[at], _METRICS)):
            continue
        for column, cell in zip(columns[at + 1 :], cells[at + 1 :], strict=True):
            if column and column[0] in _STATISTICS.values():
                key = metric[0] if metric[0] == "tokens_per_step" else f"{column[0]}_{metric[0]}"
                run.put((key, metric[1]), cell, cells[at], line)
    return runs


def _unwrapped(rows: list[Row], at: int) -> list[Row]:
    joined: list[Row] = []
    for line, cells in rows:
        if joined and len(joined[-1][1]) == len(cells) > at and not any(cells[:at] + cells[at + 1 :]):
            joined[-1][1][at] += " " + cells[at]
        else:
            joined.append((line, list(cells)))
    return joined


def _join(report: list[Run], further: list[Run], keys: tuple[str, ...]) -> None:
    """Runs at the same load pair up in order, unless a row is missing on one side."""
    loads: dict[tuple[float | None, ...], tuple[list[Run], list[Run]]] = defaultdict(lambda: ([], []))
    for side, runs in enumerate((report, further)):
        for run in runs:
            loads[tuple(run.reported.figures.get(key) for key in keys)][side].append(run)
    for firsts, seconds in loads.values():
        if len(firsts) == len(seconds):
            for run, other in zip(firsts, seconds, strict=True):
                fill(run, other)
                run.reported.damaged += other.reported.damaged
