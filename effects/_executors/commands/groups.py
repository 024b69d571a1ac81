"""Signals a process group, and tells when it has died."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def signal_group(group: int, number: int) -> bool:
    """Whether the group had anyone, be it a zombie, to receive the signal."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
        return True
    return False


def holds_only_zombies(group: int) -> bool:
    """Orphans are for process 1 to reap, and in a container it may never do so. This blocks."""
    if sys.platform != "linux" or not os.path.exists("/proc/self/stat"):
        return False
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError):
            # The fields follow the program's name, which may hold anything.
            state, _, its_group = (
                Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()[:3]
            )
            if int(its_group) == group and state != b"Z":
                return False
    return True
