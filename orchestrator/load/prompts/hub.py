"""Fetches one file from the Hugging Face Hub into the hub's own cache."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from orchestrator.model.errors import InputError
from orchestrator.model.events import Events, Meter
from orchestrator.model.secrets import scrub

_ADDRESS = re.compile(
    r"hf://(?:(?P<kind>dataset|model)s/)?+(?P<repo>[^/@]+/[^/@]+)"
    r"(?:@(?P<revision>refs/(?:pr|convert)/[^/]+|[^/]+))?/(?P<path>.*[^/])"
)


class HubFile(NamedTuple):
    kind: str
    repo: str
    revision: str | None
    path: str

    def __str__(self) -> str:
        prefix = "datasets/" if self.kind == "dataset" else ""
        revision = f"@{self.revision}" if self.revision else ""
        return f"hf://{prefix}{self.repo}{revision}/{self.path}"


def parse_address(address: str) -> HubFile:
    found = _ADDRESS.fullmatch(address)
    if not found or ".." in found["path"].split("/"):
        raise InputError(
            f"{address}: expected hf://datasets/OWNER/NAME[@REVISION]/FILE, "
            "or hf://OWNER/NAME[@REVISION]/FILE for a file of a model"
        )
    revision = unquote(found["revision"]) if found["revision"] else None
    return HubFile(found["kind"] or "model", found["repo"], revision, found["path"])


def fetch(file: HubFile, events: Events) -> Path:
    """Gives the cached copy when the hub cannot be reached."""
    from huggingface_hub import hf_hub_download

    with ExitStack() as stack:
        # Opened with the first byte, so that a cached file shows no download.
        meter = cache(lambda: stack.enter_context(events.download(file.path)))
        try:
            path = hf_hub_download(
                file.repo, file.path, repo_type=file.kind, revision=file.revision, tqdm_class=_bar(meter)
            )
        except Exception as error:  # the hub, its HTTP client and its Xet client share no base class
            raise InputError(scrub(f"{file}: {_explain(error, file)}")) from None
    return Path(path)


def _bar(meter: Callable[[], Meter]) -> Any:
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            meter()(int(self.n), int(self.total) if self.total else None)

        def update_transfer(self, n: float | None = 1) -> None:
            """With this method present, a Xet download reports to one bar in place of two."""

        def set_transfer_postfix_str(self, *args: Any, **options: Any) -> None:
            """Part of the same protocol; a meter works out its own rate."""

    return Bar


def _explain(error: Exception, file: HubFile) -> str:
    from huggingface_hub import errors

    hint = "" if file.kind == "dataset" else " (the address of a data set starts with hf://datasets/)"
    causes = {  # subclasses first
        errors.GatedRepoError: f"{file.repo} is gated; accept its terms on the hub and set HF_TOKEN",
        errors.RepositoryNotFoundError: f"no such {file.kind} on the hub{hint}; a private one needs HF_TOKEN",
        errors.RevisionNotFoundError: f"{file.repo} has no revision {file.revision}",
        errors.LocalEntryNotFoundError: "the hub is unreachable or refused, and the file is not cached",
        errors.EntryNotFoundError: f"{file.repo} has no file {file.path}",
    }
    known = (cause for kind, cause in causes.items() if isinstance(error, kind))
    return next(known, "the download failed: " + str(error).strip().partition("\n")[0])
