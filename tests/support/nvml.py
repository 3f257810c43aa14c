"""A stand-in for pynvml that answers from a JSON file, read anew at every call."""

import json
import os
import time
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


def _sensor(handle, key, usual):
    """A figure set to None is not supported. Every sensor fails once `lost` is set."""
    gpu = _gpus()[handle]
    if gpu.get("lost") or (value := gpu.get(key, usual)) is None:
        raise NVMLError
    return value


def _energy(handle):
    _sensor(handle, "counter", True)
    return round(1000 * _sensor(handle, "watts", 300) * time.monotonic())


def _processes(handle):
    """Those in `pids`, and one that has written its own to `pid_file`."""
    gpu = _gpus()[handle]
    file = Path(gpu.get("pid_file", ""))
    pids = gpu["pids"] + ([int(pid) for pid in file.read_text().split()] if file.is_file() else [])
    return [SimpleNamespace(pid=pid, usedGpuMemory=500 * 2**20) for pid in pids]


NVML_P2P_CAPS_INDEX_NVLINK, NVML_P2P_STATUS_OK = 2, 0
NVML_CLOCK_SM, NVML_CLOCK_MEM = 1, 2
_CLOCKS = {NVML_CLOCK_SM: ("sm_mhz", 1700), NVML_CLOCK_MEM: ("memory_mhz", 2600)}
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
    "nvmlDeviceGetComputeRunningProcesses": _processes,
    "nvmlDeviceGetComputeRunningProcesses_v3": _processes,
    "nvmlDeviceGetTotalEnergyConsumption": _energy,
    "nvmlDeviceGetPowerUsage": lambda handle: 1000 * _sensor(handle, "watts", 300),
    "nvmlDeviceGetUtilizationRates": lambda handle: SimpleNamespace(gpu=_sensor(handle, "busy", 90)),
    "nvmlDeviceGetClockInfo": lambda handle, clock: _sensor(handle, *_CLOCKS[clock]),
    "nvmlDeviceGetMaxClockInfo": lambda handle, clock: _sensor(handle, "max_mhz", 2000),
    "nvmlDeviceGetCurrentClocksEventReasons": lambda handle: _sensor(handle, "reasons", 0),
    "nvmlDeviceGetCurrentClocksThrottleReasons": lambda handle: _sensor(handle, "reasons", 0),
}
globals().update(_CALLS)
