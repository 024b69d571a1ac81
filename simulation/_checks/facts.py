"""What the fake world knows of runs, without asking the runtime."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from attrs import Factory, define

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.offers import Handoff, SubAgent
from greenroom.actors._builtins.tools import read_result_tool
from greenroom.effects._stores.budgets import BudgetKey
from greenroom.effects._stores.records import RunRequest, SessionKey
from greenroom.effects._stores.writes import Fund
from greenroom.effects._tools.callables import is_async, names_taken_by
from greenroom.effects._tools.contract import Tool
from greenroom.kernel import (
    ChildTerms,
    Graph,
    Kernel,
    Message,
    Preempt,
    ResultKind,
    RunResult,
    Termination,
    ToolCall,
    ToolSpec,
)
from greenroom.simulation._checks.sessions import LetterFacts, SessionFacts


@define(eq=False)
class CallFacts:
    """A call that a model made. `approved_json` is what a stored decision lets it run with."""

    call: ToolCall
    offer: Tool | SubAgent | Handoff | None = None
    """What the agent that made it has under its name."""
    made_ms: int = 0
    mounted: bool = True
    """Whether it was, when the call was made and again when it was approved."""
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
    sent: dict[SessionKey, str] = Factory(dict)
    """The messages that it has stored, as the ids of their runs."""
    child: "RunFacts | None" = None
    """The latest that it has started."""
    ended_ms: int | None = None
    result: Message | None = None

    @property
    def is_unasked_start(self) -> bool:
        """Whether a start now would be its first, and on no person's word."""
        return not self.starts and self.approved_json is None

    @property
    def tool(self) -> Tool | None:
        """The contract as the scenario defined it."""
        return self.offer if isinstance(self.offer, Tool) else None


@define(eq=False)
class RunFacts:
    """A run whose request is stored."""

    request: RunRequest
    team: Mapping[str, Definition]
    """The agent that it was started with, and then those that handoffs lead to."""
    session: SessionFacts
    parent: "RunFacts | None"
    place: str
    """Names its session by the calls that led to it, which no order of tasks can change."""
    terms: ChildTerms = ChildTerms()
    children: list["RunFacts"] = Factory(list)
    calls: dict[str, CallFacts] = Factory(dict)
    """Its model's, or the launches of its nodes."""
    at_work: list[str] = Factory(list)
    """The model calls and tools that are running for it now."""
    asked: set[str] = Factory(set)
    """Its model calls, each by its effect, so that a retry counts once."""
    has_begun: bool = False
    tokens: int = 0
    charged: int = 0
    """The tokens that its stored steps have taken from a shared budget."""
    turns: int = 0
    """Those of its present round: replies with calls that still stand, and failed milestones."""
    has_had_last_word: bool = False
    """Whether its model has replied with no turns left."""
    ended_nodes: set[str] = Factory(set)
    milestones: set[str] = Factory(set)
    """Those that its present agent has passed."""
    met_failure: bool = False
    """Whether its model, a verifier or an approval callback has raised."""
    crashes: int = 0
    """How often its work was lost, with the runtime or with its session actor."""
    result: RunResult | None = None

    def __str__(self) -> str:
        return f"{self.request.id} ({'/'.join(self.request.path)})"

    @property
    def agent(self) -> Definition | None:
        """The one that has the conversation."""
        return self.team.get(self.session.speaker) or next(iter(self.team.values()), None)

    @property
    def budget(self) -> str | None:
        """The name of the shared budget that its tree draws on."""
        return self.parent.budget if self.parent else self.request.budget

    @property
    def graph(self) -> Graph | None:
        """What it follows in place of a model, if it is a workflow's."""
        plan = self.agent._plan if self.agent else None
        return plan.graph if plan else None

    def offer_named(self, name: str) -> Tool | SubAgent | Handoff | None:
        """What the scenario gave that agent under this name, or what every agent has."""
        if (agent := self.agent) is None:
            return None
        offers = (*agent.tools, *agent.handoffs, read_result_tool())
        return next((offer for offer in offers if offer.spec.name == name), None)

    def has_mounted(self, tool: ToolSpec, *, in_open_turn: bool = False) -> bool:
        """By the host's word, or else by the milestones, or else by the tool's definition."""
        if (word := self.session.word_on(tool, in_open_turn=in_open_turn)) is not None:
            return word
        milestones = self.agent.loop.milestones if self.agent else ()
        keys = {each.name for each in milestones if tool.name in each.unlocks}
        return bool(keys & self.milestones) if keys else tool.mounted

    @property
    def is_out_of_turns(self) -> bool:
        """Whether only its closing call is left."""
        return self.request.limits.turns is not None and self.turns >= self.request.limits.turns

    @property
    def has_a_fatal_child(self) -> bool:
        """Whether a child whose failure is to be propagated has failed, or was refused."""
        harmless = (Termination.COMPLETED, Termination.USER_ABORT)
        for call in self.calls.values():
            if call.offer is None or call.offer.spec.child.on_failure != "propagate":
                continue
            if call.child is None and call.result and call.result.result is ResultKind.FAILED:
                return True
            if call.child and call.child.result and call.child.result.termination not in harmless:
                return True
        return False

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
class BudgetFacts:
    """A shared budget. Its `fundings` are the tokens of the writes that set or raised it."""

    tokens: int | None = None
    most_tokens: int | None = 0
    """The highest that its limit has been, since a call may be on its way as it is lowered."""
    fundings: set[str] = Factory(set)
    spenders: list[RunFacts] = Factory(list)

    def fund(self, write: Fund) -> None:
        """Set or raise its limit, once for each write."""
        if write.token in self.fundings:
            return
        self.fundings.add(write.token)
        if not write.adds:
            self.tokens = write.tokens
        elif self.tokens is not None:
            self.tokens += write.tokens or 0
        limits = (self.tokens, self.most_tokens)
        self.most_tokens = None if None in limits else max(each or 0 for each in limits)


@define(eq=False)
class Facts:
    """All runs, and for each session a kernel that has replayed its stored journal."""

    runs: dict[str, RunFacts] = Factory(dict)
    unfinished: dict[str, RunFacts] = Factory(dict)
    sessions: dict[SessionKey, SessionFacts] = Factory(lambda: defaultdict(SessionFacts))
    letters_ahead: dict[str, list[LetterFacts]] = Factory(dict)
    """For each run, those that were waiting when it was asked for."""
    budgets: dict[BudgetKey, BudgetFacts] = Factory(lambda: defaultdict(BudgetFacts))
    replayed: dict[SessionKey, Kernel] = Factory(dict)
    decided: set[str] = Factory(set)
    """The approval requests that have a stored decision."""
    cancelled: dict[str, int] = Factory(dict)
    """When the scenario or a fault first asked to cancel a run, in milliseconds."""
    interrupted: set[SessionKey] = Factory(set)
    """The sessions that were sent a message with `if_busy="interrupt"`."""
    key_holders: dict[tuple[str | None, str, object], CallFacts] = Factory(dict)
    """The latest call that started under each idempotency key, by tenant, tool and key."""
    closing: bool = False
    now_ms: int = 0

    def has_cause_to_stop(self, run: RunFacts) -> bool:
        """Whether anything has asked for `run` or an ancestor to be cancelled."""
        if self.closing or run.request.root in self.interrupted:
            return True
        return any(
            each.request.id in self.cancelled
            or self._timed_out(each.request)
            or (each is not run and self.is_preempted(each))
            or self._is_unwanted(each.request)
            for each in run.lineage()
        )

    def is_preempted(self, run: RunFacts) -> bool:
        """Whether its journal asks for its work in flight to be stopped."""
        kernel = self.replayed.get(run.request.session)
        return kernel is not None and any(isinstance(e, Preempt) for e in kernel.pending.values())

    def _is_unwanted(self, request: RunRequest) -> bool:
        """Whether it answers a question whose asker may have stopped waiting."""
        asker = self.runs.get(request.envelope.asker or "") if request.envelope else None
        if asker is None:
            return False
        gave_up = any(call.result and call.result.is_error for call in asker.calls.values())
        return gave_up or self.is_preempted(asker) or self.has_cause_to_stop(asker)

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
