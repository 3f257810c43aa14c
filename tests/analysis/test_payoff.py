import pytest

from orchestrator.model.cell import Drafts, ServerStats
from orchestrator.model.service import Traits
from orchestrator.report.build import build_report
from tests.support.runs import RunBuilder, request


def speculative_row(path, drafts, traits):
    """100 decode tokens in 1 s, as the baseline's, so the service exactly breaks even."""
    builder = RunBuilder(path)
    answers = [request(gaps_ms=(500, 500), output_tokens=101)]
    builder.measured(builder.service(), 100, requests=answers)
    cell = builder.cell(builder.service(method="ngram", k=4, traits=traits))
    builder.add_pass(cell, answers, server=ServerStats(drafts=drafts))
    return next(row for row in build_report(builder.run).rows if row["spec_method"])


def test_a_drafter_that_skips_steps_needs_a_length_above_its_step_cost(tmp_path):
    row = speculative_row(tmp_path, Drafts(drafts=10, drafted_tokens=25, accepted_tokens=20), Traits())
    figures = [row[key] for key in ("tokens_per_step", "step_cost", "acceptance_length", "break_even_length")]
    assert figures == pytest.approx([1.25, 1.25, 3, 3])
    assert "k-mismatch" not in row["warnings"]


@pytest.mark.parametrize(("drafted", "mismatch"), [(190, False), (150, True), (250, True)])
def test_drafts_shortened_near_max_tokens_are_no_mismatch(tmp_path, drafted, mismatch):
    drafts = Drafts(drafts=50, drafted_tokens=drafted, accepted_tokens=50)
    row = speculative_row(tmp_path, drafts, Traits(drafts_every_step=True))
    assert ("k-mismatch" in row["warnings"]) == mismatch
