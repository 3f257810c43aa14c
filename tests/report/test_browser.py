import html
import json
import os
import re
import shutil
import subprocess

import pytest

from orchestrator.report.build import build_report
from orchestrator.report.document import Table
from orchestrator.report.html import render

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
RISING = {
    "figure": ["≈1.5", "1.75", "9.00 (stall)", "999.9", "1,234.5"],
    "speedup": ["0.90×", "1.85× [1.80, 1.90]", "1.9×", "2.00×", "10.00× [9.00, 11.00]"],
    "load": ["concurrency 2", "concurrency 16", "concurrency 128", "rate 0.25/s", "rate 0.5/s"],
    "service": ["a-st2", "a-st10", "b-st1", "b-st3", "c"],
}


@pytest.fixture
def browse(tmp_path):
    """Opens a page, and gives what the body of a JavaScript function returns once it has loaded."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        give_up = pytest.fail if os.environ.get("ORCHESTRATE_REQUIRE_REAL") == "1" else pytest.skip
        give_up("needs chromium on PATH")

    def run(page, script):
        copy = tmp_path / "driven.html"
        answer = f"document.body.dataset.answer = JSON.stringify((() => {{ {script} }})())"
        copy.write_text(f"{page}<script>onload = () => {{ {answer} }}</script>", encoding="utf-8")
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [browser, *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
        done = subprocess.run(
            [*command, copy.as_uri()], capture_output=True, encoding="utf-8", timeout=120, check=True
        )
        return json.loads(html.unescape(re.search('data-answer="([^"]*)"', done.stdout)[1]))

    return run


def test_a_click_on_a_header_sorts_by_value_with_unknowns_last(browse):
    rows = [{title: [*cells, "–"][at] for title, cells in RISING.items()} for at in (3, 5, 0, 4, 2, 1)]
    orders = browse(
        render([Table(rows, numeric=("figure", "speedup"))], "sorting", {}),
        """return [...document.querySelectorAll("th button")].map((button, at) => [1, 2].map(() => {
            button.focus();
            document.activeElement.click();
            return [...document.querySelectorAll("tbody tr")].map((row) => row.cells[at].textContent);
        }));""",
    )
    assert orders == [[[*cells, "–"], [*cells[::-1], "–"]] for cells in RISING.values()]


def test_a_report_shows_its_charts_offline_and_markup_in_it_stays_text(builder, browse):
    model, error = "<script>window.ran = 1</script>", '</td><img src=x onerror="window.ran = 2"><script>'
    builder.measured(builder.service(model=model, command=["serve", model]), 100)
    builder.measured(builder.service(method="mtp", k=3), 200)
    builder.cell(builder.service(method="mtp", k=5), error=error)
    build_report(builder.run)
    seen = browse(
        builder.run.report_html.read_text(encoding="utf-8"),
        """return {
            ran: "ran" in window,
            text: document.querySelector("main").textContent,
            drawn: [...document.images].map((image) => image.naturalWidth > 0),
            outside: document.querySelectorAll("[src]:not([src^='data:']), link:not([href^='data:'])").length,
        };""",
    )
    assert (seen["ran"], seen["outside"], set(seen["drawn"])) == (False, 0, {True})
    assert all(text in seen["text"] for text in ("Verdict", model, error))
