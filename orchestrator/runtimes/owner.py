"""Says whose a container or process is, so that a dead run's can be told from a live one's."""

import os
import socket
from pathlib import Path

import psutil

TOOL_LABEL = "orchestrate.tool"
TOOL = "spec-orchestrator"
RUN_LABEL = "orchestrate.run"


def labels(run_id: str, service: str) -> dict[str, str]:
    # Pids are used again, so it takes the start time and the boot to name a process.
    return {
        TOOL_LABEL: TOOL,
        RUN_LABEL: run_id,
        "orchestrate.service": service,
        "orchestrate.node": socket.gethostname(),
        "orchestrate.owner.pid": str(os.getpid()),
        "orchestrate.owner.started": started(os.getpid()),
        "orchestrate.owner.boot": boot_id(),
    }


def started(pid: int) -> str:
    """Seconds after boot, which stay the same when the clock is set."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return f"{int(fields[19]) / os.sysconf('SC_CLK_TCK'):.2f}"
    except OSError:
        return f"{psutil.Process(pid).create_time() - psutil.boot_time():.2f}"


def boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(int(psutil.boot_time()))
