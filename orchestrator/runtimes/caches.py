"""The folders that outlive a launch."""

import os
from pathlib import Path

from orchestrator.model.paths import cache_dir


def hub_cache() -> Path:
    """Where huggingface_hub keeps models, found without the cost of importing it."""
    env = os.environ
    home = env.get("HF_HOME") or Path(env.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    chosen = env.get("HF_HUB_CACHE") or env.get("HUGGINGFACE_HUB_CACHE") or Path(home) / "hub"
    return Path(os.path.expandvars(chosen)).expanduser().resolve()


def compile_cache() -> Path:
    return (cache_dir() / "containers").resolve()


def apptainer_cache() -> Path:
    return (cache_dir() / "apptainer").resolve()


def left_by_root(folder: Path) -> list[Path]:
    """The topmost entries that root owns in a folder of ours; none when we are root."""
    found: list[Path] = []
    if os.getuid() == 0 or _owner(folder) != os.getuid():
        return found
    for parent, folders, files in os.walk(folder):
        taken = {name for name in folders + files if _owner(Path(parent, name)) == 0}
        found += [Path(parent, name) for name in sorted(taken)]
        folders[:] = [name for name in folders if name not in taken]
    return found


def _owner(path: Path) -> int | None:
    try:
        return path.lstat().st_uid
    except OSError:
        return None
