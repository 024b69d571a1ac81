"""What a file offers to a command that serves it."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import frozen

from greenroom._cli.failures import Failure
from greenroom._cli.loading import import_file, load_agent, split_target

if TYPE_CHECKING:
    from greenroom._http.gate import Authenticate
    from greenroom._serving.toolbox import Toolbox
    from greenroom.actors._agents.definition import Definition
    from greenroom.actors._runtime.runtime import Runtime

Opener = Callable[[], AbstractAsyncContextManager["Runtime"]]


@frozen(kw_only=True)
class Hosted:
    """What to serve, the file's `authenticate` if it has one, and how to `open` a runtime."""

    agents: tuple["Definition", ...]
    toolbox: "Toolbox | None"
    authenticate: "Authenticate | None"
    open: Opener


def load_hosted(target: str, *, store: str | None, model: str | None) -> Hosted:
    """Run `FILE.py[:NAME,...]`, or read a workflow's file. Raises `Failure`."""
    from greenroom._serving.toolbox import Toolbox

    file, names = split_target(target)
    if Path(file).suffix == ".py":
        variables = vars(import_file(Path(file)))
        offered = _offered(variables, file, names)
    else:
        variables, offered = {}, [load_agent(target)]
    agents = tuple(each for each in offered if not isinstance(each, Toolbox))
    toolboxes = [each for each in offered if isinstance(each, Toolbox)]
    if len(toolboxes) > 1:
        raise Failure(f"{file} has more than one Toolbox. Write {file}:NAME, to name one.")
    toolbox = toolboxes[0] if toolboxes else None

    own = _function("runtime", variables, file)
    if own is not None and (store or model):
        raise Failure(f"{file} opens its own runtime, so --store and --model would go unused.")
    resumable = (*agents, *(toolbox.agents if toolbox else ()))
    return Hosted(
        agents=agents,
        toolbox=toolbox,
        authenticate=_function("authenticate", variables, file),
        open=_checked(own, file) if own else _opener(resumable, store, model),
    )


def _offered(variables: dict[str, Any], file: str, names: str) -> list["Definition | Toolbox"]:
    """Those that are named, or else all that no agent or toolbox leads to."""
    from greenroom._agent import Runnable
    from greenroom._serving.toolbox import Toolbox
    from greenroom.actors._agents.reach import agents_in

    found = {key: each for key, each in variables.items() if isinstance(each, Runnable | Toolbox)}
    if not found:
        fix = "Assign one to a variable at the top of the file."
        raise Failure(f"{file} has no Agent or Toolbox. {fix}")
    if names:
        if unknown := [name for name in names.split(",") if name not in found]:
            problem = f"{file} has no Agent or Toolbox {unknown[0]!r}"
            raise Failure(
                f"{problem}. Write {file}:NAME, where NAME is one of: {', '.join(found)}."
            )
        return list(dict.fromkeys(found[name] for name in names.split(",")))
    # A sub-agent that could be run alone would escape the policy of its parent.
    agents = [each for each in found.values() if isinstance(each, Runnable)]
    below = {each for agent in agents for each in agents_in(agent) if each is not agent}
    # Likewise, a toolbox's agent would escape its grant.
    boxed = [agent for each in found.values() if isinstance(each, Toolbox) for agent in each.agents]
    below |= {each for agent in boxed for each in agents_in(agent)}
    return list(dict.fromkeys(each for each in found.values() if each not in below))


def _function(name: str, variables: dict[str, Any], file: str) -> Callable[..., Any] | None:
    value: Callable[..., Any] | None = variables.get(name)
    if value is not None and not callable(value):
        raise Failure(f"{name} in {file} is of type {type(value).__name__}. Make it a function.")
    return value


def _checked(own: Callable[[], object], file: str) -> Opener:
    from greenroom import Runtime

    problem = f"runtime() in {file} must give an async context manager that yields a Runtime."
    fix = "Write `def runtime(): return open_runtime(...)`, or use @asynccontextmanager."

    @asynccontextmanager
    async def open_own() -> AsyncIterator[Runtime]:
        if inspect.iscoroutinefunction(own):
            raise Failure(f"{problem} {fix}")
        if not isinstance(opening := own(), AbstractAsyncContextManager):
            raise Failure(f"{problem} {fix}")
        async with opening as runtime:
            if not isinstance(runtime, Runtime):
                raise Failure(f"{problem} {fix}")
            yield runtime

    return open_own


def _opener(agents: Iterable["Definition"], store: str | None, model: str | None) -> Opener:
    from greenroom import open_runtime
    from greenroom.actors._agents.reach import agents_in

    models = {each.name: model for agent in agents for each in agents_in(agent)} if model else None
    return lambda: open_runtime(store=store, agents=agents, models=models)
