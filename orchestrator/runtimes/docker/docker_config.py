"""A server's spec as the settings of a container."""

from pathlib import Path
from typing import Any

from docker.types import DeviceRequest, LogConfig, Ulimit

from orchestrator.runtimes import container
from orchestrator.runtimes.base import CONTAINER_PORT, LOOPBACK, ServerSpec
from orchestrator.runtimes.caches import compile_cache, hub_cache
from orchestrator.runtimes.docker.docker_engine import CDI_KIND

CACHE_MOUNT = "/root/.cache"
HUB_MOUNT = f"{CACHE_MOUNT}/huggingface/hub"
PUBLISHED = f"{CONTAINER_PORT}/tcp"
ULIMITS = [Ulimit(name="memlock", soft=-1, hard=-1), Ulimit(name="stack", soft=2**26, hard=2**26)]


def container_config(spec: ServerSpec, command: list[str], gpu_form: str) -> dict[str, Any]:
    caches = [f"{compile_cache()}:{CACHE_MOUNT}:rw", f"{hub_cache()}:{HUB_MOUNT}:rw"]
    config: dict[str, Any] = {
        "image": spec.image,
        "entrypoint": command,  # this also drops the image's default arguments
        "environment": _environment(spec, gpu_form),
        "volumes": container.volumes(spec, caches),
        "network_mode": spec.network,
        "shm_size": spec.shm_size,
        "healthcheck": {"test": ["NONE"]},  # an image's own check would call a fixed port during a pass
        "log_config": LogConfig(type="json-file"),  # the engine's default driver may not be readable
    }
    if spec.network == "bridge":
        config["ports"] = {PUBLISHED: (LOOPBACK, None)}
    if spec.gpus and gpu_form == "cdi":
        names = [f"{CDI_KIND}={gpu}" for gpu in spec.gpus]
        config["device_requests"] = [DeviceRequest(driver="cdi", device_ids=names)]
    elif spec.gpus:
        config["device_requests"] = [DeviceRequest(device_ids=spec.gpus, capabilities=[["gpu"]])]
    return config


def _environment(spec: ServerSpec, gpu_form: str) -> dict[str, str]:
    env = container.environment(spec, HUB_MOUNT)
    if not spec.gpus or gpu_form == "cdi":
        # CUDA images ask for every GPU here, and get them where nvidia is the default runtime.
        env["NVIDIA_VISIBLE_DEVICES"] = "void"
    if not spec.gpus:
        env["CUDA_VISIBLE_DEVICES"] = ""
    return env


def make_cache_folders() -> None:
    """Docker would make a missing one as root, the mount point inside the compile cache included."""
    hub_cache().mkdir(parents=True, exist_ok=True)
    (compile_cache() / Path(HUB_MOUNT).relative_to(CACHE_MOUNT)).mkdir(parents=True, exist_ok=True)
