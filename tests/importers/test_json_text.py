"""JSON that was logged, edited or cut off."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.parsing.json_text import find_json
from orchestrator.importers.registry import read_measurements
from orchestrator.model.errors import InputError
from tests.support.imports import imported, result
from tests.support.serving import document, savings

leaves = st.none() | st.integers() | st.floats(allow_nan=False) | st.text('a:,"{}[]\\ 1', max_size=8)
records = st.dictionaries(st.text('a:,"}', max_size=3), leaves | st.lists(leaves, max_size=2), min_size=1)


@given(records, savings)
def test_a_log_prefix_and_a_trailing_comma_change_no_value(record, saving):
    lines = (json.dumps(record, indent=2).removesuffix("\n}") + ",\n}").split("\n")
    assert document("\n".join(saving[0] + line for line in lines)).json_values == [(1, record)]


@given(st.text('{}[]",:\\\n 1a.', max_size=40))
def test_any_text_gives_only_lines_that_it_has(text):
    found = find_json(text)
    assert all(1 <= line <= text.count("\n") + 1 for line in [*found.broken, *dict(found.values)])


@pytest.mark.parametrize("damage", ["77.89163.52", "30,125", "3O.0", '"3O.0"'])
def test_a_damaged_number_costs_one_figure_and_names_its_line(damage):
    [one] = read_measurements(document(json.dumps(result(400), indent=1).replace("30.0", damage)))
    assert one.reported.figures["output_throughput"] == 400
    assert "mean_ttft_ms" not in one.reported.figures
    assert one.reported.damaged[0].startswith("line 13: mean_ttft_ms")


@pytest.mark.parametrize("cut", range(90, 110, 3))
def test_a_record_that_is_cut_off_is_named_and_the_next_is_read(cut):
    lines = [json.dumps(result(speed)) for speed in (400, 500, 600)]
    found = read_measurements(document("\n".join([lines[0], lines[1][:cut], lines[2]])))
    assert [one.reported.figures["output_throughput"] for one in found] == [400, 600]
    assert found[0].reported.damaged == ["line 2: the JSON is cut off or broken; it is left out"]


def test_a_file_that_is_cut_off_is_refused_with_that_cause(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(result(400))[:-40])
    with pytest.raises(InputError, match="the JSON from line 1 is cut off"):
        imported(tmp_path / "out", tmp_path / "a.json")
