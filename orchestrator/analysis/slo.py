"""Requests against a service-level objective."""

from orchestrator.model.request import Request
from orchestrator.model.run import Slo


def is_good(request: Request, slo: Slo) -> bool:
    """A user waits in the client too, so that counts."""
    first, whole, waited = request.ttft_ms, request.e2e_ms, request.waited_s * 1000
    if request.error is not None or first is None or whole is None:
        return False
    limits = (
        (slo.ttft_ms, waited + first),
        (slo.tpot_ms, request.tpot_ms or 0),
        (slo.e2e_ms, waited + whole),
    )
    return all(limit is None or value <= limit for limit, value in limits)
