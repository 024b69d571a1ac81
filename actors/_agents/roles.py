"""An agent as one runtime runs it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from attrs import Factory, evolve, frozen

from greenroom.actors._agents.loop import Milestone
from greenroom.actors._agents.plans import Plan
from greenroom.actors._builtins.tools import read_result_tool
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.settings import Rules
from greenroom.effects._hooks import Hooks
from greenroom.effects._memory.option import Memory
from greenroom.effects._models.model import Model
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel import ConfigureRun, Limits, ToolSpec
from greenroom.kernel._context.shortening import READ_RESULT
from greenroom.kernel._loop.settings import patch_between
from greenroom.kernel._loop.state import Config

DEFAULT_RULES = Rules()
DEFAULT_CONFIG = Config()

Bond: TypeAlias = Callable[["Role"], "Role"]
Filter: TypeAlias = Callable[[ToolSpec, Tool | None], bool]
Listing = tuple[EffectExecutor, tuple[Tool, ...]]


@frozen(kw_only=True, eq=False)
class Role:
    """Listing a tool grants its capability, and no other.

    A role with no `models` or `plan` stands in for a lost agent; its run can only be cancelled.
    A run has its own copy of a role that it must `write_instructions` for, or whose `servers`
    list tools of their own.
    """

    name: str
    models: tuple[Model, ...] = ()
    """The first, and then its fallbacks."""
    plan: Plan | None = None
    instructions: str = ""
    write_instructions: Callable[..., Any] | None = None
    output: OutputType | None = None
    limits: Limits = Limits()
    specs: tuple[ToolSpec, ...] = ()
    tools: Mapping[str, Tool] = Factory(dict)
    children: Mapping[str, "Role"] = Factory(dict)
    capabilities: frozenset[str] = frozenset()
    needs_deps: bool = False
    unpriced: str | None = None
    """A model in its tree that has no prices."""
    unpriced_under_limit: str | None = None
    """Such a model that the money limit of a sub-agent binds."""
    rules: Rules = DEFAULT_RULES
    model_hooks: tuple[Hooks, ...] = ()
    tool_hooks: tuple[Hooks, ...] = ()
    executors: tuple[EffectExecutor, ...] = ()
    owners: Mapping[str, EffectExecutor] = Factory(dict)
    """The executor that offers each tool, for those that one does."""
    servers: tuple[EffectExecutor, ...] = ()
    listings: tuple[Listing, ...] = ()
    """What the servers last listed, which is among `tools`."""
    swap: Callable[[Tool], Tool] = lambda tool: tool
    settings: Config = DEFAULT_CONFIG
    """Its kernel's, but for the instructions and tools."""
    summarizer: Model | None = None
    count_tokens: Callable[[str], int] | None = None
    milestones: Mapping[str, Milestone] = Factory(dict)
    """By name. A judge among them is a model object."""
    memory: Memory | None = None
    team: Mapping[str, "Role"] = Factory(dict)
    """By name, all that a handoff may give its conversation to."""
    bonds: tuple[Bond, ...] = ()
    """What the terms of a child have made of it, and will make of its own sub-agents."""
    filters: tuple[Filter, ...] = ()
    """What its tools have passed, and what those of its servers must."""

    @cached_property
    def config(self) -> Config:
        """All that its kernel is told."""
        return evolve(self.settings, instructions=self.instructions, tools=self.specs)

    @cached_property
    def _first_patch(self) -> ConfigureRun:
        return patch_between(DEFAULT_CONFIG, self.config)

    @cached_property
    def has_remote_children(self) -> bool:
        """Whether it, its team or a descendant has a sub-agent with `remote` isolation."""
        others = (*self.children.values(), *self.team.values())
        is_remote = any(spec.child.isolation == "remote" for spec in self.specs)
        return is_remote or any(other.has_remote_children for other in others)

    def patch_for(self, config: Config) -> ConfigureRun | None:
        """What a kernel with `config` must be told, if anything, as far as that is known by now."""
        if self.prompt_can_change:
            wanted = evolve(self.settings, instructions=config.instructions, tools=config.tools)
            return None if config == wanted else patch_between(config, wanted)
        if config == self.config:
            return None
        return self._first_patch if config == DEFAULT_CONFIG else patch_between(config, self.config)

    def speaking(self, speaker: str) -> "Role":
        """The role of the agent that has the conversation. If that one is gone, this takes over."""
        return self.team.get(speaker, self)

    def tool(self, name: str) -> Tool | None:
        """Its tool of this name."""
        return self.tools.get(name) or (read_result_tool() if name == READ_RESULT.name else None)

    @property
    def is_stand_in(self) -> bool:
        """Whether its agent is gone."""
        return not self.models and self.plan is None

    @property
    def prompt_can_change(self) -> bool:
        """Whether its instructions or tools are known only just before a model call."""
        return self.write_instructions is not None or bool(self.servers)

    def bound_by(self, bond: Bond) -> "Role":
        """The role as `bond` makes it, along with all that it may hand off to or start."""
        team = {name: member.bound_by(bond) for name, member in self.team.items()}
        return evolve(bond(self), bonds=(*self.bonds, bond), team=team)

    def under(self, parent: "Role") -> "Role":
        """The role of a sub-agent, which its parent's terms, harness, policies and hooks bind."""
        role = self._under_the_rules_of(parent)
        for bond in parent.bonds:
            role = role.bound_by(bond)
        return role

    def _under_the_rules_of(self, parent: "Role") -> "Role":
        policies = parent.settings.policies
        if parent.rules is DEFAULT_RULES and not parent.tool_hooks and not policies:
            return self
        rules = self.rules
        if parent.rules is not DEFAULT_RULES:
            rules = parent.rules if rules is DEFAULT_RULES else rules.within(parent.rules)
        policies = tuple(dict.fromkeys((*policies, *self.settings.policies)))
        return evolve(
            self,
            rules=rules,
            tool_hooks=tuple(dict.fromkeys((*parent.tool_hooks, *self.tool_hooks))),
            settings=evolve(self.settings, policies=policies),
            team={name: member._under_the_rules_of(parent) for name, member in self.team.items()},
        )

    def with_listings(self, listings: Sequence[Listing]) -> "Role":
        """The role with its servers' tools as they are now. Raises ToolError for a clash."""
        old = {tool.name for _, tools in self.listings for tool in tools}
        tools = {name: tool for name, tool in self.tools.items() if name not in old}
        owners = {name: owner for name, owner in self.owners.items() if name not in old}
        specs = [spec for spec in self.specs if spec.name not in old]
        for server, listed in listings:
            for offered in listed:
                if offered.name in tools or offered.name in self.children:
                    raise ToolError(f"Two tools are named {offered.name!r}. Rename the server.")
                if not all(admits(spec_of(offered, server), offered) for admits in self.filters):
                    continue
                tool = tools[offered.name] = self.swap(offered)
                specs.append(spec_of(tool, server))
                if tool is offered:
                    owners[tool.name] = server
        return evolve(
            self,
            listings=tuple(listings),
            tools=tools,
            owners=owners,
            specs=tuple(specs),
            capabilities=capabilities_of(tools),
        )

    def check_prices(self, limits: Limits) -> None:
        """Refuse a run under `limits` in which a money limit could not be kept."""
        unpriced = self.unpriced if limits.cost is not None else self.unpriced_under_limit
        if unpriced is not None:
            raise ValueError(
                f"Limits(cost=) cannot be kept, because the model {unpriced} has no prices. "
                "Use a model object with prices=Prices(input=..., output=...)."
            )


def capabilities_of(tools: Mapping[str, Tool]) -> frozenset[str]:
    """What listing these tools grants."""
    return frozenset((READ_RESULT.capability, *(tool.capability for tool in tools.values())))


def spec_of(tool: Tool, owner: EffectExecutor | None) -> ToolSpec:
    """A tool's spec, which names the capability that its executor is."""
    part_of = owner.capability_of(tool) if owner else ""
    return evolve(tool.spec, part_of=part_of) if part_of else tool.spec
