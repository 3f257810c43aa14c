"""Ports for servers that share the machine's network."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from struct import pack

import psutil

from orchestrator.runtimes.base import ALL_INTERFACES, LOOPBACK

_LISTEN = "0A"


def free_port() -> int:
    """Free now; another program can still take it before the server does."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def stranger_listens(port: int, ours: Iterable[psutil.Process]) -> bool:
    """Whether a socket that listens on the port is certainly none of these processes'. Linux only."""
    listeners = list(_listeners(port))
    files, hidden_users = set(), set()
    for process in ours:
        with suppress(psutil.Error, OSError):
            try:
                files |= set(_open_files(process.pid))
            except PermissionError:  # a container's root: all that we can compare is the user
                hidden_users |= set(process.uids())
    return any(file not in files and user not in hidden_users for file, user in listeners)


def _open_files(pid: int) -> Iterator[str]:
    for entry in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            yield str(entry.readlink())


def _listeners(port: int) -> Iterator[tuple[str, int]]:
    """Each socket that could take a connection to the port on loopback, with its user."""
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for line in Path("/proc/net", table).read_text().splitlines()[1:]:
                _, local, _, state, _, _, _, user, _, inode, *_ = line.split()
                host, _, number = local.partition(":")
                if state == _LISTEN and int(number, 16) == port and _covers_loopback(host):
                    yield f"socket:[{inode}]", int(user)


def _covers_loopback(host: str) -> bool:
    address = ip_address(b"".join(pack("=I", int(host[at : at + 8], 16)) for at in range(0, len(host), 8)))
    mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
    return str(mapped or address) in (LOOPBACK, ALL_INTERFACES, "::")
