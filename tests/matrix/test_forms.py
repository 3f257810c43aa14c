import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.matrix.json_schema import json_schema
from orchestrator.matrix.read import read_matrix
from orchestrator.matrix.scalars import parse_duration, parse_float, parse_int, parse_untyped
from orchestrator.matrix.schema import Engine, Matrix, Method, Workload
from orchestrator.matrix.variables import expand

ROOT = Path(__file__).parents[2]
SAME = [
    ("concurrency: 16", "concurrency", [16]),
    ("Concurrency: 1, 16, 64", "concurrency", [1, 16, 64]),
    ("concurrency: ['1', 010, 2.0]", "concurrency", [1, 10, 2]),
    ("Spec-Tokens: '3'", "spec_tokens", [3]),
    ("runtime: Process", "runtime", "process"),
    ("startup_timeout: 1h30m", "startup_timeout", 5400),
    ("gpus: '2'", "gpus", 2),
    ("gpus: [0, GPU-ab12]", "gpus", ["0", "GPU-ab12"]),
    ("gpus: 0,1", "gpus", ["0", "1"]),
    ("engines: vLLM", "engines", {"vLLM": Engine()}),
    ("engines:\n  vllm:", "engines", {"vllm": Engine()}),
    ("workload:", "workload", Workload()),
    ("workload: {Thinking: yes, seed: ~}", "workload", Workload(thinking=True)),
    ("spec_methods: Draft-Model", "spec_methods", [Method(method="draft_model")]),
    *[
        (f"spec_methods: {form.format(word)}", "spec_methods", [Method(method="none")])
        for word in ("None", "null", "off", "~", "nospec")
        for form in ("{}", "[{}]", "[{{method: {}}}]")
    ],
]


@pytest.mark.parametrize(("text", "key", "expected"), SAME)
def test_ordinary_forms_pass_the_reader_and_the_json_schema(good, text, key, expected):
    assert getattr(good(text), key) == expected
    data = {"name": "n", "model": "m", "engines": ["vllm"]} | yaml.safe_load(text)
    jsonschema.Draft7Validator(json_schema()).validate(data)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_files_saved_on_windows_are_read(good, encoding):
    assert good("name: a\r\nmodel: modèle\r", encoding=encoding).model == "modèle"


@pytest.mark.parametrize(
    ("comment", "encoding"), [("café €", "cp1252"), ("模型", "gbk"), ("表", "shift_jis")]
)
def test_a_comment_may_be_in_a_legacy_code_page(good, comment, encoding):
    assert good(f"# {comment}\nmodel: org/a  # {comment}", encoding=encoding).model == "org/a"


def test_args_and_env_keep_the_text_as_written(good):
    engine = good(
        "engines:\n  e:\n    args: [0.90, on, 010, 1:30, '', {K: 1, b: [true, '2']}]\n"
        "    command: python 'my serve.py'\n    env: {My-Var: 1.10, B: no}"
    ).engines["e"]
    assert engine.args == ["0.90", "on", "010", "1:30", "", '{"K": 1, "b": [true, "2"]}']
    assert engine.command == ["python", "my serve.py"]
    assert engine.env == {"My-Var": "1.10", "B": "no"}


def test_merged_keys_yield_and_an_override_leaves_the_anchor_alone(good):
    text = (
        "x-base: &b {image: i, label: l, args: [-a]}\nengines:\n  a: {<<: *b, Label: own}\n  b: *b\n  c: *b"
    )
    engines = good(text, "engines.b.args.0=-z").engines
    assert (engines["a"].image, engines["a"].label) == ("i", "own")
    assert [engine.args for engine in engines.values()] == [["-a"], ["-z"], ["-a"]]


def test_an_engine_may_pick_a_method_by_its_label(good):
    matrix = good("spec_methods: [{method: ngram, label: Fast}]\nengines: {vllm: {spec_methods: [fast]}}")
    picked = matrix.engines["vllm"].spec_methods[0]
    assert (picked.method, picked.model_fields_set) == ("Fast", {"method"})


def test_overrides_reach_into_short_forms_and_dotted_names(good):
    matrix = good(
        "engines: [vllm-0.11]\nspec_methods: eagle3",
        "engines.vllm-0.11.image=img:1",
        "spec_methods[0].draft-model=org/d",
        "spec_methods.1=none",
        "workload.extra_body.top_K=5",
        "Concurrency=2,4",
    )
    assert matrix.engines["vllm-0.11"].image == "img:1"
    assert matrix.spec_methods == [Method(method="eagle3", draft_model="org/d"), Method(method="none")]
    assert (matrix.workload.extra_body, matrix.concurrency) == ({"top_K": 5}, [2, 4])


def test_variables_are_expanded_once_and_are_never_read_as_yaml(good, monkeypatch):
    monkeypatch.setenv("M", "a: [${B}")
    monkeypatch.setenv("C", "")
    matrix = good("model: ${M}$${M}\nconcurrency: ${C:-1, 8}")
    assert (matrix.model, matrix.concurrency) == ("a: [${B}${M}", [1, 8])


@given(st.text("${}:-A "))
def test_doubling_dollars_keeps_any_text(text):
    assert expand(text.replace("$", "$$")) == text


@given(st.integers(0, 99), st.integers(0, 99), st.integers(0, 99))
def test_the_parts_of_a_duration_add_up(hours, minutes, seconds):
    assert parse_duration(f"{hours}h{minutes} min {seconds}s") == hours * 3600 + minutes * 60 + seconds


@given(st.integers(-(10**18), 10**18), st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_is_read_as_it_was_written(whole, real):
    assert parse_int(f"{whole:_}") == parse_untyped(str(whole)) == whole
    assert parse_float(repr(real)) == parse_untyped(repr(real)) == real


def test_the_starter_is_valid():
    path = ROOT / "orchestrator/matrix/starter.yaml"
    file = read_matrix(path)
    assert file.problems == []
    assert Matrix.model_validate(file.matrix.model_dump()).model == "Qwen/Qwen3-4B"
    jsonschema.validate(yaml.safe_load(path.read_text()), json_schema())


@pytest.mark.parametrize(
    "wrong", [{"repeat": 1}, {"spec_tokens": [0]}, {"runtime": "pod"}, {"repeats": True}]
)
def test_the_json_schema_refuses_mistakes(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"name": "n", "model": "m", "engines": "vllm"} | wrong, json_schema())


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/matrix.schema.json").read_text())
    assert published == json_schema(), "run: orchestrate schema > docs/matrix.schema.json"


def test_a_matrix_pasted_with_its_markdown_fence_is_read(tmp_path):
    path = tmp_path / "m.yaml"
    path.write_text("```yaml\nname: n\nmodel: org/m\nengines: [vllm]\nconcurrency: [4]\n```\n")
    assert read_matrix(path, ()).matrix.concurrency == [4]
