"""The shell line that starts a service by hand."""

import shlex

from orchestrator.model.secrets import is_secret_name, scrub_data
from orchestrator.runtimes.base import CONTAINER_PORT, LOOPBACK, ServerSpec

_HUB_VOLUME = '"$HOME/.cache/huggingface:/root/.cache/huggingface"'


def deploy_command(server: ServerSpec, command: list[str], gpu_count: int) -> str:
    """Secret variables are taken from the shell, and secret flags are masked."""
    program, *args = scrub_data(command)
    env = {name: value for name, value in scrub_data(server.env).items() if not is_secret_name(name)}
    if server.image is None:
        return " ".join(
            [*(f"{name}={shlex.quote(value)}" for name, value in env.items()), shlex.join([program, *args])]
        )
    options = ["--shm-size", server.shm_size, *(["--gpus", str(gpu_count)] if gpu_count else [])]
    bridged = server.network == "bridge"
    options += ["-p", f"{LOOPBACK}:{CONTAINER_PORT}:{CONTAINER_PORT}"] if bridged else ["--network", "host"]
    for volume in [*(f"{path}:{path}:ro" for path in server.local_paths), *server.volumes]:
        options += ["-v", volume]
    for name in server.env:
        options += ["-e", f"{name}={env[name]}" if name in env else name]
    words = [*options, "--entrypoint", program, server.image, *args]
    return f"docker run --rm -v {_HUB_VOLUME} {shlex.join(words)}"
