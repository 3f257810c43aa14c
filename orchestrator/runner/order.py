"""The order in which services are launched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.plan.plan import PlannedService


@dataclass(frozen=True, eq=False)
class Turn:
    """A launch that is still to come."""

    index: int
    planned: PlannedService

    @property
    def service(self) -> str:
        return self.planned.service.name


def rounds(services: Sequence[PlannedService], launches: int) -> Iterator[Turn]:
    """Baselines open the night, so that a run that is cut short still has speedups.

    Each later round starts further down the list, so that drift favours no service.
    """
    ordered = sorted(services, key=lambda planned: planned.service.baseline != planned.service.name)
    step = max(1, len(ordered) // launches)
    for index in range(launches):
        for position in range(len(ordered)):
            yield Turn(index + 1, ordered[(position + index * step) % len(ordered)])
