"""Benchmark speculative decoding across engines, draft lengths and loads.

The names in `__all__` are the whole public API; see docs/library.md.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchestrator.api import Run, load_run, run
    from orchestrator.model.errors import InputError

__all__ = ["InputError", "Run", "load_run", "run"]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line does not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from orchestrator import api

    return getattr(api, name)
