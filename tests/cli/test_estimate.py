from orchestrator.cli.estimate import Estimate
from orchestrator.model.cell import Cell, Load


def test_each_load_is_estimated_from_its_own_passes():
    cells = [Cell(service=s, load=Load(concurrency=c), planned_passes=2) for s in "ab" for c in (1, 64)]
    estimate = Estimate(cells)
    assert estimate.seconds_left() is None
    estimate.finished(cells[0], 100)
    estimate.finished(cells[1], 10)
    assert estimate.seconds_left() == 3 * 100 + 3 * 10
    estimate.drop(cells[2])
    assert estimate.seconds_left() == 100 + 3 * 10
