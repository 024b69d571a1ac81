"""An agent as a frozen definition."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, get_args

from attrs import field, frozen

from greenroom.actors._agents import options, references
from greenroom.actors._agents.context_policy import ContextPolicy
from greenroom.actors._agents.loop import Loop
from greenroom.actors._agents.models import Models, checked_models
from greenroom.actors._agents.offers import Handoff, SubAgent, checked_name, sub_agent_spec
from greenroom.actors._agents.plans import Plan, WorkflowOutput
from greenroom.actors._agents.reach import agents_in, handed_to
from greenroom.actors._builtins.tools import builtin_tools
from greenroom.actors._inputs import checked_text
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.settings import Harness
from greenroom.effects._hooks import Hooks
from greenroom.effects._memory.option import Memory
from greenroom.effects._models.model import Model
from greenroom.effects._skills import Skill
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel import ChildTerms, Limits, Policy
from greenroom.kernel._governance.capabilities import CapabilityKind
from greenroom.kernel._values.children import (
    EMPTY_FILTER,
    ROLES,
    ChildRole,
    Inheritance,
    Isolation,
    OnFailure,
)

if TYPE_CHECKING:
    import typing_extensions

    # The default lets a bare `Definition` mean any agent.
    Output = typing_extensions.TypeVar("Output", covariant=True, default=Any)
else:
    Output = TypeVar("Output", covariant=True)

Handoffs: TypeAlias = Iterable["Definition | Handoff | str"]
Instructions: TypeAlias = str | Callable[[Context[Any]], str | Awaitable[str]]
Offers: TypeAlias = Iterable["Callable[..., Any] | SubAgent | EffectExecutor"]


@frozen(eq=False, init=False)
class Definition(Generic[Output]):
    """Its models, instructions, tools and limits. It holds no conversation."""

    models: tuple[str | Model, ...]
    name: str
    instructions: Instructions = field(repr=False)
    tools: tuple[Tool | SubAgent, ...] = field(repr=False)
    limits: Limits = field(repr=False)
    hooks: tuple[Hooks, ...] = field(repr=False)
    harness: Harness | None = field(repr=False)
    loop: Loop = field(repr=False)
    context: ContextPolicy = field(repr=False)
    policy: Policy | None = field(repr=False)
    skills: tuple[Skill, ...] = field(repr=False)
    memory: Memory | None = field(repr=False)
    handoffs: tuple[Handoff, ...] = field(repr=False)
    _output: OutputType | None = field(repr=False)
    _executors: tuple[EffectExecutor, ...] = field(repr=False)

    def __init__(
        self,
        model: Models,
        *,
        name: str = "agent",
        instructions: Instructions = "",
        tools: Offers = (),
        limits: Limits = Limits(),
        output_type: Any = str,
        hooks: Hooks | Iterable[Hooks] = (),
        harness: Harness | None = None,
        loop: Loop = Loop(),
        context: ContextPolicy = ContextPolicy(),
        policy: Policy | None = None,
        skills: Iterable[Skill] = (),
        memory: Memory | None = None,
        handoffs: Handoffs = (),
    ) -> None:
        if not isinstance(tools, Iterable) or isinstance(tools, str):
            raise TypeError("tools must be a list, as in tools=[find_order].")
        if harness is not None:
            options.checked_option("harness", harness, Harness, "Harness(redact=[token])")
        if policy is not None:
            options.checked_option("policy", policy, Policy, 'load_policy("policy.toml")')
        if memory is not None:
            options.checked_option("memory", memory, Memory, "Memory()")
        options.checked_option("loop", loop, Loop, "Loop(plan=True)")
        options.checked_option("context", context, ContextPolicy, "ContextPolicy(window=8000)")
        skills = options.checked_skills(skills)
        own = builtin_tools(plan=loop.plan, skills=skills, memory=memory, search=context.search)
        listed = [*tools, *own]
        self.__attrs_init__(
            () if isinstance(output_type, WorkflowOutput) else checked_models(model),
            checked_name(name),
            instructions if callable(instructions) else checked_text("instructions", instructions),
            options.checked_tools(listed),
            options.checked_limits(limits),
            options.checked_hooks(hooks),
            harness,
            loop,
            context,
            policy,
            skills,
            memory,
            options.checked_handoffs(handoffs),
            options.output_of(output_type),
            tuple(each for each in listed if isinstance(each, EffectExecutor)),
        )
        self._check_references()

    def _check_references(self) -> None:
        specs = {offer.name: offer.spec for offer in self.tools}
        if workflows := [each.name for each in handed_to(self) if each._plan]:
            raise TypeError(f"Workflow {workflows[0]!r} holds no conversation. Use its as_tool().")
        for handoff in self.handoffs:
            if specs.setdefault(handoff.spec.name, handoff.spec) is not handoff.spec:
                raise ValueError(f"Two tools are named {handoff.spec.name!r}. Leave one out.")
        if self.loop.rounds is not None and "pace" in specs:
            raise ValueError("Loop(rounds=...) brings a tool named 'pace'. Rename the agent's own.")
        if self.policy is not None:
            below = {offer.name: offer.spec for agent in agents_in(self) for offer in agent.tools}
            references.check_policy(self.policy, below | specs)
        # A server's tools are not known until it is asked.
        if not any(executor.has_changing_tools for executor in self._executors):
            references.check_tools_exist(self.loop, self.context.core_tools, specs)

    @property
    def model(self) -> str | Model:
        """The first of its `models`. A workflow has none."""
        if not self.models:
            raise AttributeError(f"Workflow {self.name!r} has no model. Its nodes' agents do.")
        return self.models[0]

    @property
    def _plan(self) -> Plan | None:
        """What a workflow has in place of models."""
        return self._output.plan if isinstance(self._output, WorkflowOutput) else None

    def as_tool(
        self,
        *,
        name: str | None = None,
        description: str | None = None,
        role: ChildRole = "custom",
        isolation: Isolation | None = None,
        inherits: Inheritance | None = None,
        allowed_tools: Iterable[str] | None = None,
        allowed_kinds: Iterable[str] | None = None,
        on_failure: OnFailure = "result",
        retries: int = 2,
        mounted: bool = True,
    ) -> SubAgent:
        """A tool that takes `task` and runs this agent on it, as a child of the calling run.

        Args:
            role: "explore", "plan", "implement" or "verify" gives defaults for the next two.
            isolation: "shared", "read_only", "worktree" or "remote".
            inherits: "none", the parent's instructions ("system_only"), or its conversation too
                ("full").
            allowed_tools: Names or patterns, to which it and its own sub-agents are held.
            allowed_kinds: Kinds of capability, likewise.
            on_failure: The parent's model reads the "result", or there are up to `retries` more
                tries ("retry"), or the parent's run fails too ("propagate").
            mounted: With False, it is offered only once `Session.mount` has named it.
        """
        if role not in ROLES:
            raise ValueError(f"role={role!r}: give one of {', '.join(map(repr, ROLES))}.")
        usual_isolation, usual_inheritance = ROLES[role]
        terms = ChildTerms(
            isolation=isolation or usual_isolation,
            # A node has its inputs to verify. A call has only what its parent was told to do.
            inherits=inherits or ("system_only" if role == "verify" else usual_inheritance),
            allowed_tools=() if allowed_tools is None else allowed_tools,
            allowed_kinds=() if allowed_kinds is None else allowed_kinds,
            on_failure=on_failure,
            retries=retries,
        )
        for option, given in (("allowed_tools", allowed_tools), ("allowed_kinds", allowed_kinds)):
            if given is not None and not getattr(terms, option):
                raise ValueError(f"{option}=[]: {EMPTY_FILTER}")
        self._check_terms(terms, wants_worktree=isolation == "worktree")
        if description is None:
            description = f"Give a task to the {self.name} agent and get its answer."
        name = self.name if name is None else name
        return SubAgent(self, sub_agent_spec(name, description, terms, mounted))

    def _check_terms(self, terms: ChildTerms, *, wants_worktree: bool) -> None:
        if unknown := set(terms.allowed_kinds) - set(get_args(CapabilityKind)):
            kinds = ", ".join(get_args(CapabilityKind))
            raise ValueError(f"allowed_kinds has {min(unknown)!r}. The kinds are: {kinds}.")
        if wants_worktree and not any(agent._performs("write_file") for agent in agents_in(self)):
            raise ValueError(f"Agent {self.name!r} has no Workspace to make a worktree of.")

    def _performs(self, kind: str) -> bool:
        executors = (*self._executors, *(self.harness._executors if self.harness else ()))
        return any(each.kind == kind for executor in executors for each in executor.kinds)


def checked_agent(agent: Definition[Output]) -> Definition[Output]:
    """`agent`, if that is what it is."""
    if not isinstance(agent, Definition):
        raise TypeError(f"Expected an Agent, not {agent!r}.")
    return agent
