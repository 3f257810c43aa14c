"""Request records on disk: gzipped JSON, one request a line."""

import gzip
import io
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from orchestrator.model.errors import InputError
from orchestrator.model.request import Ints, Request
from orchestrator.model.secrets import scrub

_ENCODER = msgspec.json.Encoder(enc_hook=Ints.tolist)
_DECODER = msgspec.json.Decoder(Request, dec_hook=lambda _type, values: Ints(values))


def encode(requests: Sequence[Request]) -> bytes:
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=3, mtime=0) as file:
        for request in requests:
            error = request.error and scrub(request.error)
            clean = msgspec.structs.replace(request, text=scrub(request.text), error=error)
            file.write(_ENCODER.encode(clean) + b"\n")
    return buffer.getvalue()


def read(path: Path) -> list[Request]:
    try:
        with gzip.open(path) as file:
            return [_DECODER.decode(line) for line in file]
    except (OSError, EOFError, zlib.error, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: the request records cannot be read: {error}") from None
