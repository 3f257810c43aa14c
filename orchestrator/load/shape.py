"""What a pass asks of the server, and the bytes that ask it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from orchestrator.load.prompts.prompt import Prompt
from orchestrator.load.target import Target

PATHS = {"chat": "/v1/chat/completions", "completions": "/v1/completions"}


@dataclass(frozen=True)
class Shape:
    concurrency: int
    endpoint: Literal["chat", "completions"]
    body: dict[str, Any]  # max_tokens, sampling settings and an engine's extras
    timeout_s: float  # the longest that a request may go without output
    keep: tuple[str, ...] = ()  # top-level fields of events whose last value goes to Request.extras


def encode_requests(target: Target, prompts: Sequence[Prompt], shape: Shape) -> list[bytes]:
    head = _head(target, shape)
    bodies = (json.dumps(_body(target, prompt, shape), separators=(",", ":")).encode() for prompt in prompts)
    return [b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body) for body in bodies]


def _head(target: Target, shape: Shape) -> bytes:
    parts = target.parts
    headers = {
        "Host": parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode(),
        "User-Agent": "spec-orchestrator",
        "Accept": "text/event-stream, application/json",
        "Accept-Encoding": "identity",
        "Content-Type": "application/json",
        **target.headers,
    }
    path = quote(parts.path, safe="/%:=,+") + PATHS[shape.endpoint]
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), ""]
    return "\r\n".join(lines).encode()


def _body(target: Target, prompt: Prompt, shape: Shape) -> dict[str, Any]:
    body = {"model": target.model, **shape.body, "stream": True}
    body["stream_options"] = {"include_usage": True, **(shape.body.get("stream_options") or {})}
    if shape.endpoint == "chat":
        body["messages"] = prompt.messages
    else:
        body["prompt"] = prompt.token_ids or prompt.text
    return body
