import pytest

from tests.support.runs import RunBuilder


@pytest.fixture
def builder(tmp_path):
    return RunBuilder(tmp_path / "run")


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing is most of a report's time."""
    monkeypatch.setattr("orchestrator.report.charts.plots.draw_charts", lambda info, sweeps: [])
