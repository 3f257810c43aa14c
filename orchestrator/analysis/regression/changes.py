"""What was different about a service in an earlier run."""

import re
from collections import Counter

from orchestrator.analysis.regression.likeness import gpus_of
from orchestrator.analysis.regression.night import Night

_FLAG = re.compile(r"--?[A-Za-z]")
_PORT = re.compile(r"(--?([\w-]*[-_])?port|(\w*_)?PORT)[ =]")


def changes(old: Night, new: Night, service: str) -> list[str]:
    before, after = _facts(old, service), _facts(new, service)
    found = [
        f"{name} was {before[name]} and is now {value}"
        for name, value in after.items()
        if value and before[name] and value != before[name]
    ]
    was, now = old.info.service(service), new.info.service(service)
    if was.command and now.command:
        found += _edits("flags", _flags(was.command), _flags(now.command))
        found += _edits("env", *([f"{key}={value}" for key, value in one.env.items()] for one in (was, now)))
    return found


def _facts(night: Night, name: str) -> dict[str, str | None]:
    info, cells = night.info, [one.cell for one in night.readings.values() if one.cell.service == name]
    passes = [one for cell in cells for one in cell.kept_passes]
    drivers = _joined([use.driver for one in passes for use in one.telemetry])
    service, launches = info.service(name), [one for one in info.launches if one.service == name]
    return {
        "image": service.image,
        "image digest": _joined([one.image_digest for one in launches]),
        "engine version": _joined([one.engine_version for one in launches]),
        "driver": drivers or _joined([gpu.driver for gpu in gpus_of(info, name)]),
        "model revision": info.model_revisions.get(service.model or ""),
        "draft model": service.draft_model,
        "draft model revision": info.model_revisions.get(service.draft_model or ""),
        "node": _joined([one.node for one in passes]) or info.machine.node,
        "orchestrate version": info.tool_version,
    }


def _joined(values: list[str | None]) -> str:
    return ", ".join(sorted(set(filter(None, values))))


def _flags(command: list[str]) -> list[str]:
    """Each flag with its values, so that their order does not matter."""
    flags: list[str] = []
    for word in command:
        if _FLAG.match(word) or not flags:
            flags.append(word)
        else:
            flags[-1] += f" {word}"
    return flags


def _edits(what: str, old: list[str], new: list[str]) -> list[str]:
    before, after = (Counter(item for item in side if not _PORT.match(item)) for side in (old, new))
    edits = {"removed": before - after, "added": after - before}
    return [f"{what} {verb}: {' '.join(items)}" for verb, items in edits.items() if items]
