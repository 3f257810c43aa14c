import html
import shlex

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orchestrator.model.service import Launch
from orchestrator.report import markdown
from orchestrator.report.build import build_report
from orchestrator.report.document import Code, Paragraph, Table
from tests.support.runs import RunBuilder, request

pytestmark = pytest.mark.usefixtures("no_charts")
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def report(builder):
    build_report(builder.run)
    return builder.run.report_md.read_text()


def test_a_run_in_which_everything_failed_says_why_and_links_the_log(builder):
    service = builder.service()
    for concurrency in (1, 16):
        builder.cell(service, concurrency, error="out of memory")
    with builder.run.editing_info() as info:
        for index, error in ((1, "out of memory"), (2, None)):
            log = f"logs/{index}.log"
            info.launches.append(
                Launch(service=service, index=index, started_at="", log_file=log, error=error)
            )
    text = report(builder)
    assert "no usable measurement" in text
    assert "| concurrency 1; concurrency 16 | failed | out of memory | [logs/1.log](logs/1.log) |" in text
    assert build_report(builder.run).headline[0].endswith("concurrency 16: out of memory")


def test_a_run_without_cells_is_not_complete(builder):
    outcome = build_report(builder.run)
    assert (outcome.rows, outcome.complete, outcome.headline) == ([], False, ["Nothing was measured."])


def test_a_warning_stands_beside_every_number_that_it_taints(builder):
    builder.measured(builder.service(), 100, requests=[request(tokens_estimated=True)])
    builder.measured(builder.service(method="mtp", k=3), 200)
    text = report(builder)
    assert "100.0 (tokens-estimated)" in text
    assert "2.00× (baseline: tokens-estimated)" in text
    assert "1 of 1 answers came without token counts" in text


def test_a_rehearsal_says_simulated_everywhere(tmp_path):
    builder = RunBuilder(tmp_path, simulated=True)
    builder.measured(builder.service(), 100)
    builder.cell(builder.service(method="mtp", k=3), error="died")
    outcome = build_report(builder.run)
    blocks = builder.run.report_md.read_text().split("\n\n")
    captions = [blocks[index - 1] for index, block in enumerate(blocks) if block.startswith("|")]
    assert len(captions) >= 4
    assert all("SIMULATED" in text for text in [blocks[0], *captions, *outcome.headline])
    assert all(row["simulated"] for row in outcome.rows)


def test_the_setup_has_notes_revisions_and_commands_to_paste(tmp_path):
    builder = RunBuilder(tmp_path, notes=["few prompts"], model_revisions={"org/model": "abc123"})
    command = ["vllm", "serve", "--speculative-config", '{"method": "it\'s"}']
    builder.measured(builder.service(command=command, model="org/model"), 100)
    text = report(builder)
    assert "- few prompts" in text
    assert "| org/model | abc123 |" in text
    assert [shlex.split(one.content) for one in GITHUB.parse(text) if one.type == "fence"] == [command]


@given(st.text("ab1 \n|`<>&*_[]()\\#=-+.~$!;", min_size=1).filter(str.strip))
@example("<script>alert(1)</script>")
@example("1. a\\|b")
def test_any_text_stays_text_in_markdown(text):
    page = GITHUB.render(markdown.render([Paragraph(text), Table([{"a": text, "b": "end"}])]))
    plain = html.escape(" ".join(text.split()))
    assert page.startswith(f"<p>{plain}</p>")
    assert f"<td>{plain}</td>\n<td>end</td>" in page


def test_backticks_cannot_end_a_code_block():
    [block] = GITHUB.parse(markdown.render([Code("a\n```\n<script>")]))
    assert block.content == "a\n```\n<script>\n"
