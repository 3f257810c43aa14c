"""A stand-in for pynvml that answers from a JSON file, read anew at every call."""

import json
import os
from pathlib import Path
from types import SimpleNamespace


class Node:
    """GPUs of 80,000 MiB. A command run with `env` sees them, and has its own lock folder."""

    def __init__(self, folder, count):
        folder.mkdir()
        (folder / "pynvml.py").write_text(Path(__file__).read_text())
        self.file = folder / "gpus.json"
        self.gpus = [{"uuid": f"GPU-{n}abc", "total": 80_000, "used": 0, "pids": []} for n in range(count)]
        self.env = {
            "PYTHONPATH": str(folder),
            "NVML_STAND_IN": str(self.file),
            "ORCHESTRATE_LOCKS": str(folder / "locks"),
            "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(count))),
        }
        self.set(0)

    def set(self, index, **figures):
        self.gpus[index] |= figures
        draft = self.file.with_suffix(".new")
        draft.write_text(json.dumps(self.gpus))
        draft.replace(self.file)


class NVMLError(Exception):
    pass


def _gpus():
    return json.loads(Path(os.environ["NVML_STAND_IN"]).read_text())


def _handle(key, keys):
    if key not in keys:
        raise NVMLError
    return keys.index(key)


def _memory(handle):
    return SimpleNamespace(**{key: _gpus()[handle][key] * 2**20 for key in ("total", "used")})


def _p2p_status(one, other, capability):
    """GPUs on the same `island` have NVLink between them."""
    islands = [_gpus()[handle].get("island") for handle in (one, other)]
    linked = capability == NVML_P2P_CAPS_INDEX_NVLINK and islands[0] == islands[1] is not None
    return NVML_P2P_STATUS_OK if linked else 5


NVML_P2P_CAPS_INDEX_NVLINK, NVML_P2P_STATUS_OK = 2, 0
_CALLS = {
    "nvmlInit": lambda: None,
    "nvmlShutdown": lambda: None,
    "nvmlSystemGetDriverVersion": lambda: "580.1",
    "nvmlDeviceGetCount": lambda: len(_gpus()),
    "nvmlDeviceGetHandleByIndex": lambda index: _handle(index, range(len(_gpus()))),
    "nvmlDeviceGetHandleByUUID": lambda uuid: _handle(uuid, [gpu["uuid"] for gpu in _gpus()]),
    "nvmlDeviceGetUUID": lambda handle: _gpus()[handle]["uuid"],
    "nvmlDeviceGetName": lambda handle: _gpus()[handle].get("model", "Stand-in"),
    "nvmlDeviceGetP2PStatus": _p2p_status,
    "nvmlDeviceGetMemoryInfo": _memory,
    "nvmlDeviceGetComputeRunningProcesses": lambda handle: [
        SimpleNamespace(pid=pid) for pid in _gpus()[handle]["pids"]
    ],
}
globals().update(_CALLS)
