"""Ports for servers that share the machine's network."""

import socket

from orchestrator.runtimes.base import LOOPBACK


def free_port() -> int:
    """Free now; another program can still take it before the server does."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])
