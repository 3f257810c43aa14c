"""A serving benchmark's arguments, from what stands above its result in a log."""

import re

from orchestrator.importers.parsing import values

_COMMAND = re.compile(
    r"vllm\s+bench\s+serve|bench(?:mark)?_serving\b|sglang\.benchmark\.\w+|sglang\s+bench", re.IGNORECASE
)
_ARGUMENT = re.compile(r"[(\s](\w+)=(?:'([^']*)'|([^\s,()]+))")
_FLAG = re.compile(r"(?<!\S)--([\w-]+)[= \t]+(?!--)['\"]?([^\s'\"\\`]+)")
_LOAD = re.compile(r"(traffic request rate|maximum request concurrency):\s*(\S+)$", re.IGNORECASE)


def arguments(lines: list[str]) -> dict[str, str]:
    found = _printed(lines) or _echoed(lines)
    for line in lines:
        if load := _LOAD.search(line):
            found["request_rate" if load[1].lower().startswith("traffic") else "max_concurrency"] = load[2]
    return found


def _printed(lines: list[str]) -> dict[str, str]:
    for line in reversed(lines):
        if "num_prompts=" in line and ("Namespace(" in line or "Args(" in line):
            return {name: quoted or bare for name, quoted, bare in _ARGUMENT.findall(line) if bare != "None"}
    return {}


def _echoed(lines: list[str]) -> dict[str, str]:
    commands: list[dict[str, str]] = []
    continued = False
    for line in lines:
        if start := _COMMAND.search(line):
            commands.append({})
        if start or continued:
            flags = _FLAG.findall(line[start.end() :] if start else line)
            commands[-1] |= {name.replace("-", "_"): value for name, value in flags if _is_known(name, value)}
            continued = line.endswith(("\\", " `"))
    commands = [command for command in commands if command]
    # Of several commands above one result, only what they agree on is known.
    return {
        name: value
        for name, value in (commands[0].items() if commands else ())
        if all(command.get(name) == value for command in commands)
    }


def _is_known(name: str, value: str) -> bool:
    """False for a shell variable or a placeholder."""
    if name.endswith(("concurrency", "rate")):
        try:
            values.number(value)
        except ValueError:
            return False
    return not set(value) & set("$<{")
