import json

import pytest

from orchestrator.importers.formats import summary_json
from orchestrator.importers.parsing.document import Document, open_document

ROW = {"service": "a", "spec_method": None, "concurrency": 4, "output_throughput": 10.5}


def read(*rows):
    return summary_json.read(Document("s", json.dumps(rows, indent=2).encode()))


def test_the_comparison_summary_gives_its_rows(samples):
    rows = summary_json.read(open_document(next(samples.glob("user/003_*"))))
    speed = {(one.service, one.concurrency): one.reported.figures["output_throughput"] for one in rows}
    assert len(speed) == 15
    assert speed["vllm-dspark-dspark-st3", 1] / speed["vllm-dspark-nospec", 1] == pytest.approx(
        1.759, abs=1e-3
    )
    assert sum(one.spec_method is None for one in rows) == 6
    assert not any("duration_s" in one.reported.figures or one.reported.damaged for one in rows)


def test_our_own_keys_carry_over_but_not_speedups_or_empty_rows():
    ours = ROW | {"status": "ok", "warnings": [], "simulated": True, "workload": "code", "speedup": 2}
    ours |= {"concurrency": None, "request_rate": 2, "max_concurrency": 8, "acceptance_by_position": [0.5]}
    (one,) = read(ours, ROW | {"status": "failed", "output_throughput": 0, "fail_count": 9})
    assert (one.simulated, one.request_rate, one.concurrency) == (True, 2, 8)
    assert (one.reported.tool, one.reported.settings.case) == ("orchestrate", "code")
    assert one.reported.figures == {"output_throughput": 10.5}
    assert one.reported.acceptance_by_position == [0.5]


def test_a_damaged_value_is_noted_with_its_own_line():
    _, one = read(ROW, ROW | {"duration_s": "1.2.3"})
    assert one.reported.damaged[0].startswith("line 13: duration_s")


def test_rows_lost_to_broken_json_are_reported():
    text = json.dumps([ROW] * 3, indent=2).replace("10.5", '10.5"', 1)
    first, _ = summary_json.read(Document("s", text.encode()))
    assert "1 more could not be read" in first.reported.damaged[0]
