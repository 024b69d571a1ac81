"""What is served, and on which terms."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

from attrs import field, frozen

from greenroom._serving.agents import ServedAgent
from greenroom._serving.grants import Grant, Granter
from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.offers import SubAgent, checked_name
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.settings import Harness
from greenroom.effects._options import checked_count
from greenroom.effects._seconds import checked_timeout
from greenroom.effects._tools.callables import check_callback
from greenroom.effects._tools.contract import Tool, to_tool
from greenroom.effects._tools.reading import MAX_ARGUMENT_BYTES

Servable: TypeAlias = Callable[..., Any] | Definition | SubAgent | EffectExecutor
Method: TypeAlias = Literal["POST", "PUT", "PATCH"]


@frozen(eq=False, init=False)
class Toolbox:
    """Tools and agents to serve over HTTP and MCP. It holds settings only.

    Args:
        tools: Typed functions, executors such as `Workspace`, and agents, which take a `task`.
        name: What MCP clients call the server.
        grant: A `Grant`, or `fn(identity, tool, arguments)`, which gives one for each call whose
            arguments are valid. By default a caller may use every tool, and nothing is approved.
        harness: The policy for its tools' effects, and what is redacted from all replies. An
            agent's own calls answer to the agent's harness.
        timeout: The most seconds for a call, unless its tool has a longer `timeout`.
        agent_timeout: The most seconds for a call to an agent.
        approval_wait: The seconds for which an agent's gated call waits in `runtime.approvals`
            before it is denied. A runtime's `approve=` callback has as long as the agent.
        max_concurrency: How many calls run at once. One tenant gets at most half.
        max_bytes: The longest body of a request over HTTP.
        method: The one that calls a tool over plain HTTP.
    """

    tools: Mapping[str, Tool]
    _agent_tools: Mapping[str, Definition] = field(repr=False)
    name: str
    grant: Grant | Granter = field(repr=False)
    harness: Harness = field(repr=False)
    timeout: float = field(repr=False)
    max_concurrency: int = field(repr=False)
    max_bytes: int = field(repr=False)
    method: Method = field(repr=False)

    def __init__(
        self,
        tools: Iterable[Servable],
        *,
        name: str = "greenroom",
        grant: Grant | Granter = Grant(),
        harness: Harness = Harness(),
        timeout: float = 30.0,
        agent_timeout: float = 600.0,
        approval_wait: float = 0.0,
        max_concurrency: int = 256,
        max_bytes: int = MAX_ARGUMENT_BYTES,
        method: Method = "POST",
    ) -> None:
        if not isinstance(tools, Iterable) or isinstance(tools, str):
            raise TypeError("A toolbox takes a list, as in Toolbox([find_order]).")
        if not isinstance(grant, Grant):
            check_callback("grant=", grant, "identity", "tool", "arguments")
        if not isinstance(harness, Harness):
            raise TypeError(f"harness={harness!r}: give a Harness, as in Harness(redact=[token]).")
        if method not in get_args(Method):
            raise ValueError(f"method={method!r}: give one of {', '.join(get_args(Method))}.")
        agent_timeout = checked_timeout("agent_timeout", agent_timeout)
        if approval_wait != 0:
            checked_timeout("approval_wait", approval_wait)

        offered: list[Tool] = []
        agents: dict[str, Definition] = {}
        executors: list[EffectExecutor] = []
        for each in tools:
            if isinstance(each, Definition | SubAgent):
                served = ServedAgent.of(each, approval_wait)
                agents[served.offer.name] = served.offer.agent
                offered.append(served.tool(agent_timeout))
            elif isinstance(each, EffectExecutor):
                executors.append(each)
                offered += _tools_of(each)
            else:
                offered.append(to_tool(each))
        self.__attrs_init__(
            _by_name(offered),
            agents,
            checked_name(name),
            grant,
            harness._with_executors(executors),
            checked_timeout("timeout", timeout),
            checked_count("max_concurrency", max_concurrency, most=100_000),
            checked_count("max_bytes", max_bytes, most=MAX_ARGUMENT_BYTES),
            method,
        )

    @property
    def agents(self) -> tuple[Definition, ...]:
        """The agents among its tools, for `open_runtime(agents=)`."""
        return tuple(dict.fromkeys(self._agent_tools.values()))


def _tools_of(executor: EffectExecutor) -> tuple[Tool, ...]:
    if executor.has_changing_tools:
        raise ValueError(
            f"The tools of a {type(executor).__name__} may change, so they cannot be published. "
            "Serve an agent that has them."
        )
    return executor.tools


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Two tools are named {tool.name!r}. Give one another name=.")
    if not named:
        raise ValueError("The toolbox is empty. List a tool or an agent.")
    return named
