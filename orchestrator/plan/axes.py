"""Crosses engines with methods and draft lengths."""

from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.matrix.schema import NONE, Engine, Matrix, Method

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class Arm:
    """One engine with one method, at all of that method's draft lengths."""

    key: str
    engine: Engine
    method: Method
    method_keys: Keys  # where the method stands in the matrix
    spec_tokens: list[int]

    @property
    def is_baseline(self) -> bool:
        return self.method.method == NONE

    @property
    def variant(self) -> str:
        return self.method.label or ("nospec" if self.is_baseline else self.method.method)

    @property
    def ks(self) -> list[int | None]:
        return [None] if self.is_baseline else list(self.spec_tokens)

    def service_name(self, k: int | None) -> str:
        name = f"{self.engine.label or self.key}-{self.variant}"
        return name if k is None else f"{name}-st{k}"


def arms(matrix: Matrix) -> Iterator[Arm]:
    """Each engine's baseline comes first."""
    for key, engine in matrix.engines.items():
        for keys, method in sorted(_methods(matrix, key), key=lambda entry: entry[1].method != NONE):
            yield Arm(
                key, engine, method, keys, method.spec_tokens or engine.spec_tokens or matrix.spec_tokens
            )


def _methods(matrix: Matrix, key: str) -> list[tuple[Keys, Method]]:
    shared: list[tuple[Keys, Method]] = [
        (("spec_methods", index), method) for index, method in enumerate(matrix.spec_methods)
    ]
    own = matrix.engines[key].spec_methods
    if own is None:
        return shared
    chosen: list[tuple[Keys, Method]] = []
    for index, method in enumerate(own):
        is_bare_name = method.model_fields_set == {"method"}
        named = [entry for entry in shared if method.method in (entry[1].method, entry[1].label)]
        chosen += named if is_bare_name and named else [(("engines", key, "spec_methods", index), method)]
    return chosen
