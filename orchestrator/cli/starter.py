"""What `orchestrate init` writes."""

import json
from importlib.resources import files
from pathlib import Path

from orchestrator.matrix.json_schema import json_schema
from orchestrator.model.errors import InputError


def schema_text() -> str:
    return json.dumps(json_schema(), indent=2)


def write_starter(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path}: already exists, and was left as it is. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((files("orchestrator.matrix") / "starter.yaml").read_bytes())
    schema = path.with_name("matrix.schema.json")
    if not schema.exists():
        schema.write_text(schema_text() + "\n")
