"""A real, private Slurm of two nodes on this machine's loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from orchestrator.runtimes.ports import free_port
from tests.support.cli import wait_for

_PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
# Each node claims more than this machine has, takes one job of the default size, and has two fake GPUs.
_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=DEFAULT CPUs=4 RealMemory=4000 Gres=gpu:fake:2
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=main Nodes=n1,n2 Default=YES PriorityTier=1
PartitionName=urgent Nodes=n1,n2 PriorityTier=2
"""


class Cluster:
    """A command run with `env` talks to it."""

    def __init__(self, folder):
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command, check=True):
        env = os.environ | self.env
        return subprocess.run(command, env=env, capture_output=True, text=True, check=check).stdout.strip()

    def queue(self, *options):
        """Each job's state, by its id."""
        listed = self("squeue", "--noheader", "--format=%i %T", *options)
        return dict(line.split() for line in listed.splitlines())

    def empty(self):
        if jobs := self.queue():
            self("scancel", *jobs)
        wait_for(lambda: not self.queue())


@contextmanager
def running_cluster():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        cluster = Cluster(folder)
        _configure(folder)

        def start(*command):
            log = stack.enter_context((folder / f"{command[0]}.log").open("a"))
            daemon = subprocess.Popen(
                command, env=os.environ | cluster.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            stack.callback(daemon.wait, 30)
            stack.callback(daemon.terminate)

        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", "--force", *(f"--{k}={folder}/munge.{v}" for k, v in files.items()))
        wait_for((folder / "munge.sock").exists)
        start("slurmctld", "-D")
        for node in ("n1", "n2"):
            start("slurmd", "-D", "-N", node)
        try:
            wait_for(lambda: cluster("sinfo", "-h", "-p", "main", "-o", "%D %T", check=False) == "2 idle", 20)
        except AssertionError:
            pytest.fail("\n".join(log.read_text() for log in folder.glob("*.log")), pytrace=False)
        stack.callback(cluster.empty)
        yield cluster


def _configure(folder):
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    host, ports = socket.gethostname().partition(".")[0], [free_port() for _ in range(3)]
    (folder / "slurm.conf").write_text(_CONF.format(host=host, folder=folder, ports=ports))
    (folder / "gres.conf").write_text(
        "Name=gpu Type=fake File=/dev/null\nName=gpu Type=fake File=/dev/zero\n"
    )


@pytest.fixture(scope="session")
def _cluster():
    if os.geteuid() or not all(map(shutil.which, _PROGRAMS)):
        reason = f"a private Slurm needs root and {', '.join(_PROGRAMS)}"
        if os.environ.get("ORCHESTRATE_REQUIRE_REAL") == "1":
            pytest.fail(f"ORCHESTRATE_REQUIRE_REAL=1, but {reason}", pytrace=False)
        pytest.skip(reason)
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def slurm(_cluster):
    yield _cluster
    _cluster.empty()
