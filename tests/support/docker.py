"""A real Docker engine for tests, and an image that runs this machine's own programs."""

import io
import os
import sys
import tarfile
import uuid
from pathlib import Path

import pytest

import orchestrator

SYSTEM_PATHS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")


def host_volumes(*extra_paths):
    """Read-only volumes under which this Python, its packages and `extra_paths` work in `host_image`."""
    python = (sys.prefix, sys.base_prefix, Path(sys.executable).resolve().parent.parent)
    checkout = Path(orchestrator.__file__).parent.parent
    paths = {Path(path).absolute() for path in (*SYSTEM_PATHS, *python, checkout, *extra_paths)}
    outermost = [path for path in paths if path.exists() and not paths & set(path.parents)]
    return [f"{path}:{path}:ro" for path in sorted(outermost)]


@pytest.fixture(scope="session")
def docker_client():
    from orchestrator.model.errors import LaunchError
    from orchestrator.runtimes.docker.docker_engine import connect

    try:
        client = connect()
    except LaunchError:
        give_up = pytest.fail if os.environ.get("ORCHESTRATE_REQUIRE_REAL") == "1" else pytest.skip
        give_up("needs a local Docker engine, and none answers")
    yield client
    client.close()


@pytest.fixture(scope="session")
def host_image(docker_client):
    """The name of an image that holds no program. Each test process has its own."""
    if sys.platform != "linux":
        pytest.skip("only Linux programs run in a container")
    image = import_host_image(docker_client)
    yield image
    docker_client.images.remove(image, force=True)


def import_host_image(docker_client):
    tag = uuid.uuid4().hex[:12]
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        # The tag in a folder's name keeps this image's layer apart from the others'.
        for name in ("tmp", "root", f"tmp/{tag}"):
            folder = tarfile.TarInfo(name)
            folder.type, folder.mode = tarfile.DIRTYPE, 0o1777
            tar.addfile(folder)
    docker_client.api.import_image_from_data(archive.getvalue(), repository="orchestrate-test", tag=tag)
    return f"orchestrate-test:{tag}"
