import json

import pytest

from orchestrator.importers.formats import sweep_json
from orchestrator.importers.parsing.document import Document, open_document


def test_the_sweep_gives_a_row_for_each_concurrency(samples):
    rows = sweep_json.read(open_document(next(samples.glob("user/000_*"))))
    assert [one.concurrency for one in rows] == [1, 4, 16, 64, 128]
    first = rows[0]
    assert (first.spec_method, first.spec_tokens, first.started_at) == ("dspark", None, "2026-07-05T12:12:56")
    assert first.reported.figures["total_output_tokens"] == 36681
    assert (first.reported.settings.endpoint, first.reported.settings.max_tokens) == ("completions", 256)


@pytest.mark.parametrize(
    ("draft", "method"),
    [("org/EAGLE3-8B", "eagle3"), ("org/eagle-3b", "eagle"), ("/mtp/small", "unknown"), (None, "unknown")],
)
def test_only_the_drafts_own_name_tells_the_method(draft, method):
    row = {"concurrency": 2, "success_count": 5, "output_throughput": 9}
    sweep = {"draft_model": draft, "url": "http://127.0.0.1/v1/chat/completions", "results": [row]}
    (one,) = sweep_json.read(Document("s", json.dumps(sweep).encode()))
    assert (one.spec_method, one.reported.settings.endpoint) == (method, "chat")
