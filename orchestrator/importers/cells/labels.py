"""Which service a measurement belongs to."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.sources import safe_name
from orchestrator.matrix.schema import METHODS, NONE, method_name
from orchestrator.matrix.suggest import nearest
from orchestrator.model.errors import InputError
from orchestrator.model.service import UNKNOWN, Service

# Such as c16, concurrency-4, 8qps or a time stamp: what differs between the files of one sweep.
_LOAD_IN_A_NAME = re.compile(
    r"(?i)(?<![a-z0-9])((c|conc|concurrency|parallel|rate)[-_]?\d+|(inf|[\d.]+)qps|\d{8}[-_]\d{6})(?![a-z0-9])"
)


@dataclass(frozen=True)
class Labels:
    """What the user says of the files."""

    engine: str | None = None
    spec_method: str | None = None  # `none` for a baseline
    spec_tokens: int | None = None


def read_labels(engine: str | None, method: str | None, k: int | None) -> Labels:
    known = (NONE, *METHODS)
    if method is not None and (method := method_name(method)) not in known:
        raise InputError(f"--spec-method: unknown method '{method}'.{nearest(method, known)}")
    if method == NONE and k is not None:
        raise InputError("--spec-tokens: a baseline (--spec-method none) drafts no tokens.")
    if engine is not None and (not engine or safe_name(engine) != engine):
        raise InputError(f"--engine {engine}: use up to 64 letters, digits, '.', '_' and '-'.")
    return Labels(engine, method, k)


def labelled(one: Measurement, labels: Labels) -> Measurement:
    """The user's word goes before what a file implies, but not before a file that names its services."""
    if one.service and one.spec_method != UNKNOWN:
        return one
    method = one.spec_method if labels.spec_method is None else labels.spec_method
    if method in (None, NONE):
        return replace(one, engine=labels.engine or one.engine, spec_method=None, spec_tokens=None)
    k = labels.spec_tokens or one.spec_tokens
    return replace(one, engine=labels.engine or one.engine, spec_method=method, spec_tokens=k)


def service_of(one: Measurement) -> Service:
    if one.service:
        name = one.service
    elif one.spec_method == UNKNOWN:
        # Two files that say nothing may be a baseline and its rival, so each keeps its own name.
        name = re.sub(r"([-_])[-_]+", r"\1", _LOAD_IN_A_NAME.sub("", Path(one.reported.source_name).stem))
    else:
        name = f"{one.engine}-{one.spec_method or 'nospec'}" + (
            f"-st{one.spec_tokens}" if one.spec_tokens else ""
        )
    return Service(
        name=safe_name(name) or f"{safe_name(one.engine)}-{UNKNOWN}",
        engine=one.engine,
        spec_method=one.spec_method,
        spec_tokens=one.spec_tokens,
        variant=one.spec_method,
        model=one.model,
        draft_model=one.draft_model,
    )
