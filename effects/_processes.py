"""Tells a process that has died from one that is only silent, where the system can."""

import os
import socket
from contextlib import suppress
from pathlib import Path


def this_process() -> str:
    """A name for this process that no other has had."""
    return f"{_machine()} {os.getpid()} {_started(os.getpid()) or '-'}"


def has_ended(process: str) -> bool:
    """Whether the process of this name is certainly gone. Another machine's never is."""
    machine, pid, started = process.rsplit(" ", 2) if process.count(" ") >= 2 else ("", "", "")
    if os.name != "posix" or machine != _machine() or not pid.isdecimal():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    # The number may have been given to another process since.
    return started != "-" and _started(int(pid)) not in (None, started)


def _machine() -> str:
    """Whatever a process id is unique within: on Linux, one container during one boot."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts += [Path("/proc/sys/kernel/random/boot_id").read_text().strip()]
        parts += [os.readlink("/proc/self/ns/pid")]
    return "/".join(parts)


def _started(pid: int) -> str | None:
    """When it started, by Linux's count; "dead" if it only waits to be reaped."""
    try:
        if os.readlink("/proc/self") != str(os.getpid()):
            return None  # This /proc is another namespace's.
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (OSError, ValueError):
        return None
    return "dead" if state in (b"Z", b"X") else fields[18].decode()
