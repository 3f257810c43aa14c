"""The options of `orchestrate bench` as a matrix of loads and a workload."""

from collections.abc import Mapping
from typing import Any

from orchestrator.matrix.options import read_options
from orchestrator.matrix.schema import METHODS, NONE, Matrix
from orchestrator.matrix.suggest import nearest
from orchestrator.model.errors import InputError
from orchestrator.model.service import UNKNOWN
from orchestrator.plan.checks import check_workloads


def plan_options(options: Mapping[str, Any]) -> Matrix:
    # The server is already running, so its model and engine are not ours to plan.
    settings = {**options, "name": "bench", "model": UNKNOWN, "engines": UNKNOWN}
    settings["spec_methods"] = options.get("spec_method")
    if settings.get("concurrency") is None and settings.get("request_rate") is None:
        settings["concurrency"] = 1
    source = read_options(settings)
    if source.matrix:
        if not source.matrix.loads():
            source.problem(("concurrency",), "expected numbers, as in 1,16.")
        if (method := source.matrix.spec_methods[0].method) not in (NONE, *METHODS):
            source.problems.append(
                f"--spec-method: unknown method '{method}'.{nearest(method, [NONE, *METHODS])}"
            )
        check_workloads(source, source.matrix)
    if source.problems or source.matrix is None:
        raise InputError(*source.problems)
    return source.matrix
