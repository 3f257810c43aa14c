"""Records as JSON files: written without secrets, and read with a message for whatever is wrong."""

import errno
import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator.model.errors import InputError
from orchestrator.model.run import FORMAT_VERSION
from orchestrator.model.secrets import scrub_data
from orchestrator.store.atomic import write_atomically

# Files refer to each other by these, so they stay whole even if some password happens to be part of one.
_NAMES = {
    "name",
    "service",
    "baseline",
    "engine",
    "variant",
    "workload",
    "kind",
    "requests_file",
    "log_file",
    "source_file",
}
_STALE_TRIES = 5
Stored = TypeVar("Stored", bound=BaseModel)


def write(path: Path, stored: BaseModel) -> None:
    text = json.dumps(scrub_data(stored.model_dump(mode="json"), _NAMES), indent=2, ensure_ascii=False)
    write_atomically(path, text.encode(errors="replace") + b"\n")


def read(path: Path, kind: type[Stored]) -> Stored:
    try:
        data = json.loads(_content(path))
        version = data.get("format_version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path}: format_version {version} is newer than this orchestrate reads "
                f"({FORMAT_VERSION}). Upgrade orchestrate."
            )
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def _content(path: Path) -> bytes:
    """On NFS, a read fails if another node replaces the file meanwhile, as Slurm jobs do."""
    for _ in range(_STALE_TRIES):
        try:
            return path.read_bytes()
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
    return path.read_bytes()
