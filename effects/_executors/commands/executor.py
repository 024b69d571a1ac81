"""The executor of commands."""

import os
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from attrs import asdict, evolve

from greenroom.effects._executors.commands.capture import Streams, Transcript
from greenroom.effects._executors.commands.enforcement import Enforcement
from greenroom.effects._executors.commands.policy.judging import CommandPolicy
from greenroom.effects._executors.commands.process import Invocation, run_unconfined
from greenroom.effects._executors.commands.requests import ExecuteCommand
from greenroom.effects._executors.commands.sandbox.bubblewrap import Bubblewrap, find_bubblewrap
from greenroom.effects._executors.commands.sandbox.view import View
from greenroom.effects._executors.errors import failure, for_the_model
from greenroom.effects._executors.files.paths import Root, tidied_folder
from greenroom.effects._executors.keys import keys_in_variables, names_a_key
from greenroom.effects._executors.pages import page_bytes
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.rulings import Assessment
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._tools.contract import tool
from greenroom.effects._tools.errors import Blocked
from greenroom.effects._tools.terms import Annotations

STREAM_BYTES = 48 * 1024
# Room for the headings, since the harness cuts from the end, where a failure is usually told.
_HEADING_BYTES = 512

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
_BASE_ENV = {
    "PATH": f"{os.path.dirname(sys.executable) or '/usr/bin'}:{_SYSTEM_PATH}",
    "LANG": "C.UTF-8",
    # What is still in a buffer is lost at a timeout.
    "PYTHONUNBUFFERED": "1",
    # Bytecode passes for fresh after an edit that keeps a file's size, made in the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
}


async def run_command(
    argv: list[str], cwd: str = "", timeout: float | None = None
) -> ExecuteCommand:
    """Run a program in the workspace, and get its exit code and output.

    There is no shell, so pipes, globs and variables mean nothing, and there is no input. Whatever
    the program leaves running is stopped when it exits. Long output loses its middle.

    Args:
        argv: The program and its arguments, such as ["python", "-m", "pytest", "-q"].
        cwd: The folder to run it in, relative to the workspace.
        timeout: Seconds after which to stop it, if that is to be sooner than the host's limit.
    """
    # Else a person would be asked to approve a program called "ls -l".
    if len(argv) == 1 and " " in argv[0].partition("/")[0]:
        raise failure('There is no shell. Give each word by itself, as in ["ls", "-l"].')
    with for_the_model():
        return ExecuteCommand(argv, cwd=tidied_folder(cwd), timeout=timeout)


class Commands(EffectExecutor):
    """Runs commands in `root`. `Workspace` checks and documents its settings."""

    kinds = (ExecuteCommand,)

    def __init__(
        self,
        root: Root,
        *,
        allowed: tuple[tuple[str, ...], ...],
        env: Mapping[str, str],
        readable: tuple[Path, ...],
        writable_git: bool,
        allow_advisory: bool,
        worktree_entry: Path | None,
        prefix: str,
    ) -> None:
        self._root = root
        self._allowed = allowed
        self._env = env
        # Only by name, since `env` may be a whole environment, most of which is harmless.
        self._keys = tuple(keys_in_variables(each for each in env.items() if names_a_key(each[0])))
        self._readable = readable
        self._writable_git = writable_git
        self._allow_advisory = allow_advisory
        self._worktree_entry = worktree_entry
        hints = Annotations(title="Run a command", read_only=False, destructive=True)
        self.tools = (tool(run_command, name=f"{prefix}run_command", annotations=hints),)

    def assess(self, request: ExecuteCommand, confinement: Confinement) -> Assessment:
        """What the command policy makes of it."""
        is_confined = confinement.sandbox != "full_access" and not self._allow_advisory
        policy = CommandPolicy(self._allowed, allows_git_reads=is_confined)
        return policy.assess(request.argv, request.env)

    async def perform(self, request: ExecuteCommand, work: Work) -> ToolOutput:
        """Run it, confined if this host can do that."""
        cwd = await work.host.call_blocking(partial(self._root.directory, request.cwd))
        bubblewrap = await work.host.call_blocking(partial(find_bubblewrap, self._root.origin))
        enforcement = Enforcement.of(work.confinement, bubblewrap)
        if enforcement.is_advisory and not self._allow_advisory:
            raise Blocked(
                f"The command would be {enforcement.note}. The host can provide bubblewrap, or"
                " accept unconfined commands with Workspace(allow_advisory=True)."
            )
        if enforcement.is_advisory and not work.ceiling.may_write:
            raise Blocked(f"The command must not write, and would be {enforcement.note}.")
        streams = Streams.keeping(STREAM_BYTES)
        outlet = evolve(work.outlet, secrets=(*work.outlet.secrets, *self._keys))
        work.so_far = lambda: _told(_transcript(streams, outlet), enforcement)
        view = self._view(work.confinement)
        has_own_tmp = isinstance(bubblewrap, Bubblewrap) and not view.everything
        home = {"HOME": "/tmp"} if has_own_tmp else {}
        env = {**_BASE_ENV, **home, **self._env, **request.env}
        invocation = Invocation(argv=request.argv, cwd=cwd, env=env)
        if isinstance(bubblewrap, Bubblewrap):
            code = await bubblewrap.run(invocation, view, streams, work.host)
        else:
            code = await run_unconfined(invocation, streams, work.host)
        return _output(code, _transcript(streams, outlet), enforcement)

    def _view(self, confinement: Confinement) -> View:
        return View(
            root=self._root.path,
            writable=confinement.may_write,
            writable_git=self._writable_git,
            readable=self._readable,
            worktree_entry=self._worktree_entry,
            everything=confinement.sandbox == "full_access",
            network=confinement.network.allows_all,
        )


def _transcript(streams: Streams, outlet: Outlet) -> Transcript:
    return streams.transcript(outlet, max(page_bytes(outlet) - _HEADING_BYTES, _HEADING_BYTES))


def _told(transcript: Transcript, enforcement: Enforcement) -> str:
    streams = {"stdout": transcript.stdout, "stderr": transcript.stderr}
    sections = [f"[{name}]\n" + text.removesuffix("\n") for name, text in streams.items() if text]
    return "\n".join([f"({enforcement.note})", *sections] if enforcement.note else sections)


def _output(code: int, transcript: Transcript, enforcement: Enforcement) -> ToolOutput:
    ending = f"exit code {code}" if code >= 0 else f"killed by signal {-code}"
    told = _told(transcript, enforcement)
    metadata = {
        "exit_code": code if code >= 0 else None,
        "signal": -code if code < 0 else None,
        "truncated": transcript.truncated,
        "enforcement": asdict(enforcement),
    }
    return ToolOutput(f"{ending}\n{told}" if told else ending, metadata=metadata)
