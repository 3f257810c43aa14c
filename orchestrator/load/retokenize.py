"""Counts the tokens of each answer again, once the pass is over."""

from collections.abc import Iterable

from orchestrator.load.prompts.tokenizer import Tokenizer
from orchestrator.model.request import Request


def retokenize(requests: Iterable[Request], tokenizer: Tokenizer) -> None:
    """Where the server sent no usage, this count replaces the count of chunks. It is still an estimate."""
    for request in requests:
        if request.error is None:
            request.retokenized_tokens = len(tokenizer.encode(request.text, add_special_tokens=False).ids)
            if request.tokens_estimated:
                request.output_tokens = request.retokenized_tokens
