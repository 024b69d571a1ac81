"""What the fake world knows of runs, without asking the runtime."""

from collections.abc import Iterator

from attrs import Factory, define

from greenroom.actors._agents.definition import Definition
from greenroom.effects._stores.records import RunRequest, SessionKey
from greenroom.kernel import Kernel, Message, RunResult, ToolCall


@define(eq=False)
class CallFacts:
    """A call that a model made. `approved_json` is what a stored decision lets it run with."""

    call: ToolCall
    intended: bool = False
    starts: int = 0
    approved_json: str | None = None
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
    asked: set[int] = Factory(set)
    """Its model calls, each by the length of its prompt, so that a retry counts once."""
    tokens: int = 0
    met_failure: bool = False
    """Whether its model or an approval callback has raised."""
    crashes: int = 0
    """How often its work was lost, with the runtime or with its session actor."""
    result: RunResult | None = None

    def __str__(self) -> str:
        return f"{self.request.id} ({'/'.join(self.request.path)})"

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
