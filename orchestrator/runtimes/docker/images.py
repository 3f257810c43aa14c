"""Whether images are here or can be pulled, asked before anything starts."""

from collections.abc import Iterable

from docker import DockerClient
from docker.errors import ImageNotFound

from orchestrator.model.secrets import scrub
from orchestrator.runtimes.docker.docker_engine import ENGINE_ERRORS, explain

_ASK_S = 10
_REFUSALS = ("not found", "manifest unknown", "name unknown", "denied", "unauthorized", "invalid reference")


def pull_problems(client: DockerClient, images: Iterable[str]) -> list[str]:
    usual, client.api.timeout = client.api.timeout, _ASK_S
    try:
        missing = [image for image in dict.fromkeys(images) if not _is_here(client, image)]
        return [problem for image in missing if (problem := _ask_registry(client, image))]
    finally:
        client.api.timeout = usual


def _is_here(client: DockerClient, image: str) -> bool:
    try:
        client.api.inspect_image(image)  # type: ignore[no-untyped-call]
    except ImageNotFound:
        return False
    except ENGINE_ERRORS as error:  # the runtime reports an engine that is unwell
        return "invalid reference" not in explain(error)
    return True


def _ask_registry(client: DockerClient, image: str, retries: int = 1) -> str | None:
    try:
        client.api.inspect_distribution(image)  # type: ignore[no-untyped-call]
    except ENGINE_ERRORS as error:
        cause = scrub(" ".join(explain(error).split())).rstrip(".")
    else:
        return None
    if cause.lower() in ("page not found", "not found") or '"page not found"' in cause:
        return None  # an engine that cannot ask, such as Podman: the pull will tell
    if any(words in cause.lower() for words in _REFUSALS):
        return (
            f"The image {image} is not here and cannot be pulled: {cause}. "
            "Check its name and tag, and `docker login` if it is private."
        )
    if retries:
        return _ask_registry(client, image, retries - 1)
    return (
        f"The image {image} is not here, and its registry cannot be reached: {cause}. "
        "Check the network, or bring the image with `docker load`."
    )
