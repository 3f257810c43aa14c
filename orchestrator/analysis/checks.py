"""Checks that a cell's figures mean what they claim. A new one is a function and a line in CHECKS."""

from collections.abc import Callable

from orchestrator.analysis.result import Result
from orchestrator.model.warning import Finding


def _requests_failed(result: Result) -> str | None:
    return result.failed_requests if result.figures.totals.fail_count else None


def _tokens_estimated(result: Result) -> str | None:
    figures = result.figures
    if not figures.estimated_count:
        return None
    return f"{figures.estimated_count} of {figures.totals.success_count} answers came without token counts"


# Each gives the symptom with its numbers, or None when all is well.
CHECKS: dict[str, Callable[[Result], str | None]] = {
    "requests-failed": _requests_failed,
    "tokens-estimated": _tokens_estimated,
}


def check(result: Result) -> list[Finding]:
    return [Finding(code, message) for code, test in CHECKS.items() if (message := test(result))]
