"""Promise: a run directory that a release stored opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

import orchestrator
from tests.support.cli import orchestrate, read_json

# Written by `orchestrate run --rehearse`, so its figures are simulated. Never regenerate it.
VERSION_1 = Path(__file__).parent / "format_1"


def test_a_directory_of_version_1_gives_the_figures_that_it_gave_then(tmp_path):
    copy = shutil.copytree(VERSION_1, tmp_path / "moved")
    orchestrate("report", copy)
    for then, now in zip(
        read_json(VERSION_1 / "summary.json"), read_json(copy / "summary.json"), strict=True
    ):
        figures = {key: value for key, value in then.items() if isinstance(value, int | float | str)}
        assert {key: now[key] for key in figures} == pytest.approx(figures)
    assert len(orchestrator.load_run(copy).requests) == 2 * 2 * 4


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    assert "format_version 99" in orchestrate("report", tmp_path, status=2).stderr
