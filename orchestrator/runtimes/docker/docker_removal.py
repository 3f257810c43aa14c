"""Removes a container for certain, or says that it is still there."""

import tenacity
from docker import DockerClient
from docker.errors import APIError, NotFound

from orchestrator.runtimes.docker.docker_engine import ENGINE_ERRORS, explain

REFUSED_S = 10.0  # the engine refuses while a mount is busy, or while somebody else removes it


def remove(client: DockerClient, name: str) -> str | None:
    """None when the container is gone, or else the problem."""
    try:
        tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, APIError) and not isinstance(error, NotFound)
            ),
            stop=tenacity.stop_after_delay(REFUSED_S),
            wait=tenacity.wait_fixed(0.2),
            reraise=True,
        )(client.api.remove_container, name, force=True, v=True)
    except NotFound:
        pass
    except ENGINE_ERRORS as error:
        return (
            f"The container {name} could not be removed, and may still hold its GPUs: "
            f"{explain(error).rstrip('.')}. Run `orchestrate clean` or `docker rm -f {name}`."
        )
    return None
