"""Where the tool's own files are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(folder: str) -> Path:
    """`services` or `matrices`: inside the package in a wheel, beside it in a checkout."""
    installed = _PACKAGE / "bundled" / folder
    return installed if installed.is_dir() else _PACKAGE.parent / folder


def cache_dir() -> Path:
    """Holds what is kept between runs: compile caches, the demo's engine and model."""
    if chosen := os.environ.get("ORCHESTRATE_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "orchestrate"
