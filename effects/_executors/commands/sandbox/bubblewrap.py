"""Starts a process inside bubblewrap."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import trio
from attrs import frozen

from greenroom.effects._executors.commands.capture import Streams
from greenroom.effects._executors.commands.process import Child, Invocation
from greenroom.effects._executors.commands.programs import find_program
from greenroom.effects._executors.commands.sandbox.repositories import (
    Mount,
    find_borrowed,
    find_guarded,
    guarding,
)
from greenroom.effects._executors.commands.sandbox.view import View, mount_options
from greenroom.effects._executors.errors import failure
from greenroom.effects._host import Host
from greenroom.supervision import cleanup_scope

_PROBE_SECONDS = 20
_START_SECONDS = 10
_REPORT_BYTES = 4096

# Under root, a sandbox would otherwise keep the capabilities to undo its own mounts.
_ISOLATION = "--unshare-all --cap-drop ALL --die-with-parent --new-session --as-pid-1".split()  # noqa: SIM905

# Process 1 of the sandbox: when it ends, the kernel kills the rest. Bubblewrap's own is not waited
# for, so its end could not be known. This one first reports on the pipe that it has for input,
# which fails if the host has died too early for --die-with-parent to notice. It interprets nothing
# of the command, and keeps its remarks about signals out of the command's output.
_INIT = 'echo ready >&0 || exit; exec </dev/null 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit $?'

_probing = threading.Lock()


@frozen
class Unavailable:
    """Why nothing can be confined here."""

    reason: str


@frozen
class Bubblewrap:
    """A `bwrap` program that has been seen to work."""

    program: Path

    async def run(self, invocation: Invocation, view: View, streams: Streams, host: Host) -> int:
        """The exit code, which after a signal is 128 more than the signal's number."""
        mounts, guarded = await host.call_blocking(partial(_survey, view))
        with guarding(view.root, guarded) as guards:
            options = _options(invocation, view, mounts, guards)
            child, report = self._start(invocation.argv, options, guards, streams)
            group = None
            try:
                with report, cleanup_scope(_START_SECONDS):
                    group = await _read_group(report)
            finally:
                child.group = group or child.group
                code = await child.finish(host)
        if group is None:
            raise failure(f"The sandbox could not be set up. {streams.complaint}")
        return code

    def _start(
        self, argv: Sequence[str], options: list[str], guards: list[Mount], streams: Streams
    ) -> tuple[Child, BinaryIO]:
        with ExitStack() as unless_started, ExitStack() as passed:
            reading, writing = os.pipe()
            passed.callback(os.close, writing)
            report = unless_started.enter_context(open(reading, "rb", buffering=0))
            # The options hold the environment. On the command line any user could read it, and
            # as bubblewrap's own it would act, as LD_PRELOAD does, outside the sandbox.
            file = passed.enter_context(open(os.memfd_create("options"), "w+b"))
            file.writelines(os.fsencode(option) + b"\0" for option in options)
            file.seek(0)
            launcher = [str(self.program), "--args", str(file.fileno()), "--info-fd", str(writing)]
            invocation = Invocation(argv=[*launcher, *_under_init(argv)], cwd=Path("/"), env={})
            descriptors = [file.fileno(), writing, *(guard.descriptor for guard in guards)]
            child = Child(invocation, streams, stdin=writing, pass_fds=descriptors)
            unless_started.pop_all()
            return child, report


def find_bubblewrap(root: Path) -> Bubblewrap | Unavailable:
    """The host's bubblewrap, which is tried out the first time that it is found. This blocks."""
    if sys.platform != "linux":
        return Unavailable("bubblewrap exists only for Linux")
    if (program := find_program("bwrap", root)) is None:
        return Unavailable("bubblewrap is not installed")
    with _probing:
        try:
            return _probe(program)
        except (OSError, subprocess.TimeoutExpired) as error:
            # The machine may only have been busy, so this answer is not kept.
            return Unavailable(f"bubblewrap could not be tried ({type(error).__name__})")


@cache
def _probe(program: Path) -> Bubblewrap | Unavailable:
    """Having it proves little: many hosts forbid user namespaces, and old versions lack options."""
    folder = os.open("/usr", os.O_PATH)
    try:
        mounts = [*mount_options(View(root=Path("/usr"))), "--ro-bind-fd", str(folder), "/usr"]
        trial = subprocess.run(
            [program, *_ISOLATION, *mounts, "/bin/sh", "-c", ":"],
            env={},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=[folder],
            timeout=_PROBE_SECONDS,
            check=False,
        )
    finally:
        os.close(folder)
    if trial.returncode == 0:
        return Bubblewrap(program)
    complaint = trial.stderr.decode(errors="replace").strip().partition("\n")[0]
    return Unavailable(f"bubblewrap does not work here ({complaint or trial.returncode})")


def _survey(view: View) -> tuple[list[str], dict[Path, bool]]:
    needs_guards = view.writable and not (view.writable_git or view.everything)
    guarded = find_guarded(view.root) if needs_guards else {}
    if view.worktree_entry is not None and not view.everything:
        may_commit = view.writable and view.writable_git
        guarded |= find_borrowed(view.worktree_entry, may_commit=may_commit)
    return mount_options(view), guarded


def _options(
    invocation: Invocation, view: View, mounts: list[str], guards: list[Mount]
) -> list[str]:
    options = [*_ISOLATION, *mounts, "--chdir", str(invocation.cwd)]
    for guard in guards:
        options += guard.options()
    for name, value in invocation.env.items():
        options += ["--setenv", name, value]
    if not view.everything:
        options += ["--remount-ro", "/"]
    return [*options, "--share-net"] if view.network else options


def _under_init(argv: Sequence[str]) -> list[str]:
    return ["/bin/sh", "-c", _INIT, "sandbox", *argv]


async def _read_group(report: BinaryIO) -> int | None:
    """The id of the sandbox's process group once it is set up, or None if that failed."""
    text = b""
    while not text.endswith(b"ready\n"):
        await trio.lowlevel.wait_readable(report)
        if not (chunk := report.read(_REPORT_BYTES)):
            return None
        text += chunk
    found = re.search(rb'"child-pid": *(\d+)', text)
    return int(found[1]) if found else None
