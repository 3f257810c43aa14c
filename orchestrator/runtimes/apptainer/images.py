"""An image as a file on this machine, and its digest."""

import hashlib
import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

from orchestrator.model.secrets import scrub
from orchestrator.runtimes.apptainer.names import archive_of, is_uri
from orchestrator.runtimes.caches import apptainer_cache

_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


def problem(image: str) -> str | None:
    """Asks no registry: the image may be in the cache, and this node without a network."""
    archive = archive_of(image)
    if is_uri(image) and not archive:
        return None
    path = archive.path if archive else image
    if os.access(path, os.R_OK):
        return None
    if os.path.exists(path):  # noqa: PTH110 (Path raises on an over-long name)
        return f"{path}: this user may not read the image."
    return f"{path}: no such image. A relative path starts at the matrix file."


def location(image: str) -> Path:
    """Where the SIF or sandbox is, or will be once it is pulled. Raises OSError."""
    if not is_uri(image):
        return Path(image)
    version = ""
    if archive := archive_of(image):  # one that is saved again is converted again
        path = Path(archive.path)
        version = _version(path / "index.json" if path.is_dir() else path)
    name = re.sub(r"[^A-Za-z0-9_.-]", "-", scrub(image).partition("?")[0].rpartition("/")[2])
    return apptainer_cache() / "images" / f"{name[:64]}-{_key(image + version)}" / "image.sif"


def digest(path: Path) -> str | None:
    """Of a file, which is read once and then known by its size and time. A sandbox has none."""
    if path.is_dir():
        return None
    note = apptainer_cache() / "digests" / _key(f"{path.resolve()}{_version(path)}")
    with suppress(OSError, ValueError):
        if _DIGEST.fullmatch(known := note.read_text()):
            return known
    with path.open("rb") as file:
        found = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    with suppress(OSError):  # it only saves time
        note.parent.mkdir(parents=True, exist_ok=True)
        draft = note.with_name(f".{uuid.uuid4().hex}")
        draft.write_text(found)
        draft.replace(note)
    return found


def _version(path: Path) -> str:
    # Not the device or the inode, which differ between the nodes that share a disk.
    facts = path.stat()
    return f" {facts.st_size} {facts.st_mtime_ns}"


def _key(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
