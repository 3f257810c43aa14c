"""Fails if the tests left a container or a process behind."""

import os
import sys

import docker
import psutil

ours = {psutil.Process().pid, *(parent.pid for parent in psutil.Process().parents())}
left = [f"container {container.name}" for container in docker.from_env().containers.list(all=True)]
for process in psutil.process_iter(["cmdline", "environ"]):
    from_a_test = "PYTEST_CURRENT_TEST" in (process.info["environ"] or {})
    same_run = (process.info["environ"] or {}).get("DOCKER_HOST") == os.environ["DOCKER_HOST"]
    if from_a_test and same_run and process.pid not in ours:
        left.append(f"process {process.pid}: {' '.join(process.info['cmdline'])}")
sys.exit("\n".join(["Left behind:", *left]) if left else 0)
