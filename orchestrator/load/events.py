"""The fields that we read from an OpenAI-style stream. The decoder skips all others unbuilt."""

import json
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import msgspec

from orchestrator.load.limits import ResponseError

Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]


class Function(msgspec.Struct, gc=False):
    name: str | None = None
    arguments: str | None = None


class ToolCall(msgspec.Struct, gc=False):
    function: Function | None = None


class Delta(msgspec.Struct, gc=False):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None

    def output(self) -> str:
        # Some servers send the same reasoning under both names.
        text = (self.reasoning or self.reasoning_content or "") + (self.content or "")
        for call in self.tool_calls or ():
            if call.function:
                text += (call.function.name or "") + (call.function.arguments or "")
        return text


class Choice(msgspec.Struct, gc=False):
    delta: Delta | None = None
    text: str | None = None
    finish_reason: str | None = None


class PromptDetails(msgspec.Struct, gc=False):
    cached_tokens: Count | None = None


class Usage(msgspec.Struct, gc=False):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    prompt_tokens_details: PromptDetails | None = None


class Event(msgspec.Struct, gc=False):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Any = None
    message: Any = None  # an error in the flat form of older servers


Decode = Callable[[bytes], Event]


@cache
def decoder(keep: tuple[str, ...]) -> Decode:
    """Its events also have the fields named in `keep`."""
    fields = [(name, Any, None) for name in keep if name not in Event.__struct_fields__]
    kind: Any = msgspec.defstruct("KeptEvent", fields, bases=(Event,), gc=False)
    return msgspec.json.Decoder(kind, strict=False).decode


def decode_damaged(decode: Decode, data: bytes) -> Event:
    """A second try, with invalid UTF-8 and lone surrogates replaced by U+FFFD, and NaN by null."""
    try:
        value = json.loads(data.decode(errors="replace"), strict=False, parse_constant=lambda _: None)
        return decode(_well_formed(json.dumps(value, ensure_ascii=False)).encode())
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise ResponseError(f"unreadable event in the stream: {server_message(data)}") from None


def server_message(body: bytes | bytearray) -> str:
    """The server's own words, from any of the usual error bodies."""
    text = body.decode(errors="replace")
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    for key in ("error", "detail", "message"):
        if isinstance(value, dict) and value.get(key):
            value = value[key]
    return " ".join(_well_formed(value if isinstance(value, str) else text).split()) or "(an empty body)"


def _well_formed(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
