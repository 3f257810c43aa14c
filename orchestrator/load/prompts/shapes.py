"""Finds the prompt in one record, by the names of its fields."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from orchestrator.load.prompts.prompt import Message, Prompt, message_text

# In order of preference: a record may have several.
PROMPT_FIELDS = (
    *("prompt", "instruction", "question", "problem", "query", "prompt_text", "question_text", "user_prompt"),
    *("problem_statement", "text_input", "input_text", "text", "input", "inputs", "content", "message"),
    *("prompts", "questions"),
)
_CHAT_FIELDS = ("messages", "conversations", "conversation", "turns")
_CATEGORY_FIELDS = ("category", "subject", "topic", "domain")
_ROLES = {"human": "user"} | dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot", "model"), "assistant")
_MESSAGE_KEYS = ("name", "tool_calls", "tool_call_id")
_SURROGATE = re.compile("[\ud800-\udfff]")


class BadRecord(Exception):
    """The cause alone; the reader adds the file and line."""


class Candidate(NamedTuple):
    prompt: Prompt
    answer: str | None = None  # ShareGPT only: its length filter looks at the reply too


def field_name(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())


def has_prompt_field(names: Iterable[str]) -> bool:
    return any(field_name(name) in PROMPT_FIELDS + _CHAT_FIELDS for name in names)


def is_record(value: dict[str, Any]) -> bool:
    """As opposed to a wrapper around a list of records."""
    fields = _fields(value)
    return any(name in fields for name in _CHAT_FIELDS) or any(
        isinstance(fields.get(name), str) for name in PROMPT_FIELDS
    )


def to_candidate(record: Any) -> Candidate | None:
    """None for a ShareGPT conversation without a question and a reply, which vLLM passes over too."""
    if isinstance(record, str):
        record = {"prompt": record}
    elif isinstance(record, list):
        record = {"turns": record}
    elif not isinstance(record, dict):
        raise BadRecord(f"expected an object or a string, found {json.dumps(record)}")
    fields = _fields(record)
    if isinstance(fields.get("body"), dict):
        fields |= _fields(fields["body"])
    category = _category(fields)
    present = [name for name in _CHAT_FIELDS + PROMPT_FIELDS if name in fields]
    if not present:
        found = ", ".join(list(record)[:12]) or "none"
        raise BadRecord(f"no prompt field (found: {found}); use prompt, question, text, messages or turns")
    name = next((name for name in present if fields[name] not in (None, "")), present[0])
    value = fields[name]
    if name in _CHAT_FIELDS and isinstance(value, str) and value.startswith(('["', "['", "[{")):
        value = _embedded_list(name, value)
    if isinstance(value, list):
        return _from_turns(name, value, category)
    return Candidate(Prompt.from_messages(_from_fields(fields, name), category))


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    return {field_name(key): value for key, value in record.items()}


def _category(fields: dict[str, Any]) -> str | None:
    for name in _CATEGORY_FIELDS:
        value = fields.get(name)
        if isinstance(value, str | int) and (label := str(value).strip()):
            return _valid(label)
    return None


def _embedded_list(name: str, cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        raise BadRecord(
            f"`{name}` starts like a JSON list but is not one; export the data as JSONL"
        ) from None


def _from_fields(fields: dict[str, Any], name: str) -> list[Message]:
    text = _text(name, fields[name])
    extra = fields.get("input") or fields.get("context")
    if name == "instruction" and isinstance(extra, str) and extra.strip():
        text += "\n\n" + _valid(extra)
    messages = [{"role": "user", "content": text}]
    system = fields.get("system") or fields.get("system_prompt")
    if isinstance(system, str) and system.strip():
        messages.insert(0, {"role": "system", "content": _valid(system)})
    return messages


def _from_turns(name: str, turns: list[Any], category: str | None) -> Candidate | None:
    if not turns:
        if name.startswith("conversation"):
            return None
        raise BadRecord(f"`{name}` is empty")
    if not isinstance(turns[0], dict):
        return Candidate(Prompt.from_text(_text(name, turns[0]), category))
    if not all(isinstance(turn, dict) for turn in turns):
        raise BadRecord(f"every turn of `{name}` must be an object")
    if "from" in _fields(turns[0]):
        return _from_sharegpt(turns, category)
    return Candidate(Prompt.from_messages(_chat(name, turns), category))


def _from_sharegpt(turns: list[Message], category: str | None) -> Candidate | None:
    for index, turn in enumerate(map(_fields, turns[:-1])):
        if _role(turn.get("from")) not in ("system", "assistant"):  # the human goes by many names
            question, answer = turn.get("value"), _fields(turns[index + 1]).get("value")
            if not (isinstance(question, str) and isinstance(answer, str)):
                raise BadRecord("a turn of the conversation has no text in `value`")
            return Candidate(Prompt.from_text(_valid(question), category), _valid(answer))
    return None


def _chat(name: str, turns: list[Message]) -> list[Message]:
    messages = []
    for number, turn in enumerate(map(_fields, turns), 1):
        content = turn.get("content")
        if not isinstance(turn.get("role"), str):
            raise BadRecord(f"turn {number} of `{name}` has no `role`")
        if not (isinstance(content, str | list) or turn.get("tool_calls")):
            raise BadRecord(f"turn {number} of `{name}` has no `content`")
        extras = {key: turn[key] for key in _MESSAGE_KEYS if turn.get(key)}
        messages.append({"role": _role(turn["role"]), "content": content, **extras})
    while messages and messages[-1]["role"] == "assistant":
        messages.pop()
    if not any(one["role"] == "user" and message_text(one).strip() for one in messages):
        raise BadRecord(f"`{name}` has no user turn with text")
    valid: list[Message] = json.loads(_valid(json.dumps(messages, ensure_ascii=False)))
    return valid


def _role(value: Any) -> str:
    role = str(value).strip().lower()
    return _ROLES.get(role, role)


def _text(name: str, value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise BadRecord(f"`{name}` must be text, found {json.dumps(value)[:40]}")
    if not value or value.isspace():
        raise BadRecord(f"`{name}` is empty")
    return _valid(value)


def _valid(text: str) -> str:
    """Scraped data holds halves of emoji, which no tokenizer or server accepts."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
