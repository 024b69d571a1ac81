"""The policy adapter that runs a plain process on this machine."""

import os
from collections.abc import Iterable

import trio
from attrs import frozen

from greenroom.effects._bridge.entries import bridged
from greenroom.effects._executors.commands.capture import Streams
from greenroom.effects._executors.commands.process import Invocation, run_unconfined
from greenroom.effects._executors.commands.requests import checked_argv
from greenroom.effects._executors.files.paths import Root
from greenroom.effects._host import Host
from greenroom.effects._outputs.outlet import PLAIN
from greenroom.effects._tools.errors import Blocked
from greenroom.effects._tools.policies import ExecutionPolicy

OUTPUT_BYTES = 1024 * 1024
_PASSED_ON = ("PATH", "LANG", "LC_ALL")


@frozen(kw_only=True)
class ProcessResult:
    """How a process ended: with an `exit_code`, by a `signal`, or with neither if `timed_out`."""

    stdout: str
    stderr: str
    truncated: bool
    exit_code: int | None
    signal: int | None
    timed_out: bool


class LocalProcess:
    """A `PolicyAdapter` that runs programs in the folder `cwd`. It is no security barrier.

    So it meets only policies that ask for none: `filesystem="cwd"` with `network="allow"`, and a
    capability ceiling that is not empty. For confined commands, use a `Workspace`.
    """

    name = "local-process"
    limitations = (
        "It is not a security barrier: a process has all the rights of the host's user.",
        "A process starts in the folder, but can read and write outside it.",
        "The network is not restricted.",
        "A process that leaves its process group is not stopped.",
    )

    def __init__(self, cwd: str | os.PathLike[str] = ".") -> None:
        self._cwd = Root(cwd).path

    def can_meet(self, policy: ExecutionPolicy) -> bool:
        """Whether a tool with this policy may run."""
        is_open = policy.filesystem == "cwd" and policy.network == "allow"
        return is_open and bool(policy.capability_ceiling)

    @bridged
    async def run(self, argv: Iterable[str], policy: ExecutionPolicy) -> ProcessResult:
        """Run `argv` for at most `policy.time_ms`, with no shell and only PATH, LANG and LC_ALL.

        Of the output 1 MiB is kept. A timeout or a cancel sends SIGTERM to the process group, and
        SIGKILL two seconds later. Raises `Blocked` for a policy that it cannot meet, `ToolError`
        for a program that cannot be started, and ValueError for a bad `argv`.
        """
        if not self.can_meet(policy):
            raise Blocked(
                'A local process meets only filesystem="cwd" with network="allow" and a'
                " capability ceiling that is not empty."
            )
        env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        invocation = Invocation(argv=checked_argv(argv), cwd=self._cwd, env=env)
        streams = Streams.keeping(OUTPUT_BYTES)
        code = None
        with trio.move_on_after(policy.time_ms / 1000):
            code = await run_unconfined(invocation, streams, Host())
        transcript = streams.transcript(PLAIN, OUTPUT_BYTES)
        return ProcessResult(
            stdout=transcript.stdout,
            stderr=transcript.stderr,
            truncated=transcript.truncated,
            exit_code=None if code is None or code < 0 else code,
            signal=None if code is None or code >= 0 else -code,
            timed_out=code is None,
        )
