"""What NVML showed of a GPU during a pass."""

from typing import Literal

from pydantic import BaseModel

# Why a clock is held down, by NVML's bit for it.
THROTTLE_REASONS = {
    0x1: "idle",
    0x2: "application clocks",
    0x4: "power cap",
    0x8: "hardware slowdown",
    0x10: "sync boost",
    0x20: "software thermal slowdown",
    0x40: "hardware thermal slowdown",
    0x80: "power brake",
    0x100: "display clocks",
    0x200: "board limit",
    0x400: "reliability",
}


class ForeignProcess(BaseModel):
    pid: int
    name: str | None = None  # never its command line, which may hold someone's key
    memory_mib: int | None = None


class GpuUse(BaseModel):
    """None is unknown."""

    id: str
    uuid: str | None = None  # a cgroup numbers each Slurm job's GPUs from 0, so only this tells them apart
    model: str | None = None
    driver: str | None = None
    seconds: float | None = None  # from the reading before the pass to the one after it
    energy_j: float | None = None
    energy_source: Literal["counter", "power samples"] | None = None
    peak_memory_mib: int | None = None
    foreign: list[ForeignProcess] | None = None
    samples: int = 0  # taken under load; the figures below come from them
    utilization: float | None = None  # 0 to 1
    sm_clock_mhz: float | None = None
    max_sm_clock_mhz: int | None = None
    memory_clock_mhz: float | None = None
    throttle_reasons: dict[str, int] | None = None  # the samples that showed each
    throttled_sm_clock_mhz: float | None = None  # the mean while it was busy and held down
