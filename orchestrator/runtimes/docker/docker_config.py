"""A server's spec as the settings of a container."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from docker.types import DeviceRequest, LogConfig, Ulimit
from huggingface_hub import get_token

from orchestrator.runtimes.base import CONTAINER_PORT, LOOPBACK, ServerSpec
from orchestrator.runtimes.caches import compile_cache, hub_cache
from orchestrator.runtimes.docker.docker_engine import CDI_KIND

CACHE_MOUNT = "/root/.cache"
HUB_MOUNT = f"{CACHE_MOUNT}/huggingface/hub"
PUBLISHED = f"{CONTAINER_PORT}/tcp"
ULIMITS = [Ulimit(name="memlock", soft=-1, hard=-1), Ulimit(name="stack", soft=2**26, hard=2**26)]
_PASSED_ON = ("HF_ENDPOINT", "HF_HUB_OFFLINE", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")


def container_config(spec: ServerSpec, command: list[str], gpu_form: str) -> dict[str, Any]:
    config: dict[str, Any] = {
        "image": spec.image,
        "entrypoint": command,  # this also drops the image's default arguments
        "environment": _environment(spec, gpu_form),
        "volumes": _volumes(spec),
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
    env = {"HF_HUB_CACHE": HUB_MOUNT, "PYTHONUNBUFFERED": "1"}
    env |= {name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)}
    if token := get_token():  # HF_TOKEN, or the one that `hf auth login` saved
        env["HF_TOKEN"] = token
    env |= spec.env
    if not spec.gpus or gpu_form == "cdi":
        # CUDA images ask for every GPU here, and get them where nvidia is the default runtime.
        env["NVIDIA_VISIBLE_DEVICES"] = "void"
    if not spec.gpus:
        env["CUDA_VISIBLE_DEVICES"] = ""
    return env


def _volumes(spec: ServerSpec) -> list[str]:
    """One for each place in the container; the user's own win."""
    volumes = [f"{compile_cache()}:{CACHE_MOUNT}:rw", f"{hub_cache()}:{HUB_MOUNT}:rw"]
    volumes += [f"{source}:{place}:ro" for place, source in link_mounts(spec.local_paths).items()]
    by_place = {Path(volume.split(":")[:2][-1]): volume for volume in volumes + spec.volumes}
    return list(by_place.values())


def make_cache_folders() -> None:
    """Docker would make a missing one as root, the mount point inside the compile cache included."""
    hub_cache().mkdir(parents=True, exist_ok=True)
    (compile_cache() / Path(HUB_MOUNT).relative_to(CACHE_MOUNT)).mkdir(parents=True, exist_ok=True)


def link_mounts(paths: Iterable[Path]) -> dict[Path, Path]:
    """What to mount at each place so that the paths, and the links inside them, read as they do here.

    A hub snapshot is a folder of links to files outside it.
    """
    mounts: dict[Path, Path] = {}
    waiting = [(_normal(path.absolute()), path) for path in paths]
    while waiting:
        place, path = waiting.pop(0)
        if not path.exists() or any(place.is_relative_to(other) for other in mounts):
            continue
        source = path.resolve()
        if source.is_dir() and source not in mounts.values():
            for link in sorted(entry for entry in source.rglob("*") if entry.is_symlink()):
                # A relative link starts from where the container sees it.
                waiting.append((_normal(place / link.parent.relative_to(source) / link.readlink()), link))
        mounts[place] = source
    return mounts


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))
