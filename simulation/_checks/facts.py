"""What the fake world knows of runs, without asking the runtime."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from attrs import Factory, define

from greenroom.actors._agents.definition import Definition
from greenroom.effects._stores.records import RunRequest, SessionKey
from greenroom.effects._tools.callables import is_async
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.terms import names_taken_by
from greenroom.kernel import Kernel, Message, RunResult, ToolCall


@define(eq=False)
class CallFacts:
    """A call that a model made. `approved_json` is what a stored decision lets it run with."""

    call: ToolCall
    intended: bool = False
    starts: int = 0
    acted: bool = False
    """Whether it may have changed the world: a tool that only returned a request has not."""
    effect_intended: bool = False
    effect_life: int | None = None
    """How many crashes its run had met when its effect was first performed."""
    asked_about_effect: bool = False
    approved_json: str | None = None
    approved_level: int = 0
    ended_ms: int | None = None
    result: Message | None = None


@define(eq=False)
class RunFacts:
    """A run whose request is stored."""

    request: RunRequest
    agent: Definition | None
    parent: "RunFacts | None"
    place: str
    """Names its session by the calls that led to it, which no order of tasks can change."""
    children: list["RunFacts"] = Factory(list)
    calls: dict[str, CallFacts] = Factory(dict)
    at_work: list[str] = Factory(list)
    """The model calls and tools that are running for it now."""
    asked: set[str] = Factory(set)
    """Its model calls, each by its effect, so that a retry counts once."""
    tokens: int = 0
    rejections: int = 0
    met_failure: bool = False
    """Whether its model or an approval callback has raised."""
    crashes: int = 0
    """How often its work was lost, with the runtime or with its session actor."""
    result: RunResult | None = None

    def __str__(self) -> str:
        return f"{self.request.id} ({'/'.join(self.request.path)})"

    def tool_named(self, name: str) -> Tool | None:
        """The contract as the scenario defined it."""
        offers = self.agent.tools if self.agent else ()
        return next((t for t in offers if isinstance(t, Tool) and t.name == name), None)

    @property
    def has_code_around_its_model(self) -> bool:
        """Whether the scenario's own code may delay, change or stop its model calls."""
        agent = self.agent
        hooks = agent.hooks if agent else ()
        writes = agent is not None and callable(agent.instructions)
        return writes or any(each.before_model or each.after_model for each in hooks)

    def redact(self, text: str) -> str:
        """`text` without the secrets of the harnesses that bind it."""
        for run in self.lineage():
            if run.agent and run.agent.harness:
                text = run.agent.harness._rules.outlet.redact(text)
        return text

    def lineage(self) -> Iterator["RunFacts"]:
        """This run and its ancestors."""
        yield self
        if self.parent is not None:
            yield from self.parent.lineage()

    def tree(self) -> Iterator["RunFacts"]:
        """This run and its descendants."""
        yield self
        for child in self.children:
            yield from child.tree()


@define(eq=False)
class Facts:
    """All runs, and for each session a kernel that has replayed its stored journal."""

    runs: dict[str, RunFacts] = Factory(dict)
    unfinished: dict[str, RunFacts] = Factory(dict)
    replayed: dict[SessionKey, Kernel] = Factory(dict)
    decided: set[str] = Factory(set)
    """The approval requests that have a stored decision."""
    cancelled: dict[str, int] = Factory(dict)
    """When the scenario or a fault first asked to cancel a run, in milliseconds."""
    interrupted: set[SessionKey] = Factory(set)
    """The sessions that were sent a message with `if_busy="interrupt"`."""
    grants: dict[tuple[SessionKey, str], int] = Factory(dict)
    """The level of each standing approval, by session and tool."""
    key_holders: dict[tuple[str | None, str, object], CallFacts] = Factory(dict)
    """The latest call that started under each idempotency key, by tenant, tool and key."""
    closing: bool = False
    now_ms: int = 0

    def has_cause_to_stop(self, run: RunFacts) -> bool:
        """Whether anything has asked for `run` or an ancestor to be cancelled."""
        if self.closing or run.request.root in self.interrupted:
            return True
        return any(
            each.request.id in self.cancelled or self._timed_out(each.request)
            for each in run.lineage()
        )

    def _timed_out(self, request: RunRequest) -> bool:
        timeout = request.timeout
        return timeout is not None and self.now_ms + 1 >= request.created_ms + timeout * 1000


def second_opinion(function: Callable[..., Any], tool: Tool, arguments: Mapping[str, Any]) -> Any:
    """What a predicate or a key function makes of a call. None if only awaiting it could tell."""
    if is_async(function):
        return None
    hidden = tool.signature.context_names
    known = {**tool.signature.defaults, **{n: v for n, v in arguments.items() if n not in hidden}}
    with suppress(Exception):
        return function(**{name: known[name] for name in names_taken_by(function, known)})
    return None
