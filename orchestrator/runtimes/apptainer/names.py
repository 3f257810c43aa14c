"""The forms of an image's name."""

import re
from pathlib import Path
from typing import NamedTuple

_ARCHIVE = re.compile(r"(docker-archive|oci-archive|oci):(?://)?([^:]+)(:.*)?", re.DOTALL)


class Archive(NamedTuple):
    """An image in another tool's format on this machine, as in docker-archive:vllm.tar."""

    transport: str
    path: str
    tag: str

    def at(self, path: Path) -> str:
        return f"{self.transport}:{path}{self.tag}"


def archive_of(image: str) -> Archive | None:
    found = _ARCHIVE.fullmatch(image)
    return Archive(*found.groups("")) if found else None


def is_uri(image: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9-]*://|docker-daemon:", image) or archive_of(image))
