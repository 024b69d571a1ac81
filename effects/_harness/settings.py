"""The host's rules for effects and for what tools give back."""

from collections.abc import Iterable
from typing import TypeVar

from attrs import field, frozen

from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.rulings import Policy
from greenroom.effects._options import checked_count
from greenroom.effects._outputs.outlet import (
    MAX_DISPLAY_BYTES,
    MAX_RESULT_BYTES,
    MAX_TEXT_BYTES,
    Outlet,
)
from greenroom.effects._requests.confinement import Confinement, Sandbox
from greenroom.effects._requests.hosts import NetworkSetting
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._tools.callables import check_callback
from greenroom.effects._tools.policies import PolicyAdapter
from greenroom.kernel import Risk

T = TypeVar("T", bound=float)

_LEAST_BYTES = 64


@frozen(kw_only=True)
class Rules:
    """All of a harness that binds sub-agents too."""

    policies: tuple[Policy, ...] = ()
    ask_from: Risk | None = Risk.HIGH
    deny_from: Risk | None = Risk.CRITICAL
    ceiling: Confinement = Confinement.of(None, None)
    timeout: float | None = None
    outlet: Outlet = Outlet()
    adapter: PolicyAdapter | None = None

    def within(self, parent: "Rules") -> "Rules":
        """The stricter of the two in every respect."""
        return Rules(
            policies=(*parent.policies, *self.policies),
            ask_from=_least(self.ask_from, parent.ask_from),
            deny_from=_least(self.deny_from, parent.deny_from),
            ceiling=self.ceiling.narrowed(parent.ceiling),
            timeout=_least(self.timeout, parent.timeout),
            outlet=Outlet(
                secrets=(*self.outlet.secrets, *parent.outlet.secrets),
                text_bytes=min(self.outlet.text_bytes, parent.outlet.text_bytes),
                result_bytes=min(self.outlet.result_bytes, parent.outlet.result_bytes),
                display_bytes=min(self.outlet.display_bytes, parent.outlet.display_bytes),
            ),
            adapter=parent.adapter or self.adapter,
        )


@frozen(init=False, eq=False)
class Harness:
    """Keeps the host in charge of what tools ask for and give back. It binds sub-agents too.

    Args:
        executors: Perform the requests that tools return. Unlike those in `tools=`, they offer
            the model no tools of their own.
        policies: Each `fn(review)` returns a `Ruling`, or None. The strictest wins.
        ask_from: The least risk that needs approval, or None.
        deny_from: The least risk that is denied, or None.
        sandbox: Narrows every executor's: "read_only", "workspace_write" or "full_access".
        network: Narrows every executor's: "deny", "allow" or a list of hosts.
        timeout: The most seconds for any effect. Each executor has a limit of its own too.
        redact: Secrets, which become `[REDACTED]` in results, errors, progress and approvals.
        output_bytes: The most that is kept of one result.
        display_bytes: The most that is kept of one display.
        adapter: Says which `ExecutionPolicy` can be met.
    """

    _executors: tuple[EffectExecutor, ...]
    _rules: Rules = field(repr=False)

    def __init__(
        self,
        *,
        executors: Iterable[EffectExecutor] = (),
        policies: Iterable[Policy] = (),
        ask_from: Risk | None = Risk.HIGH,
        deny_from: Risk | None = Risk.CRITICAL,
        sandbox: Sandbox | None = None,
        network: NetworkSetting | None = None,
        timeout: float | None = None,
        redact: Iterable[str] = (),
        output_bytes: int = MAX_RESULT_BYTES,
        display_bytes: int = MAX_DISPLAY_BYTES,
        adapter: PolicyAdapter | None = None,
    ) -> None:
        rules = Rules(
            policies=_checked_policies(policies),
            ask_from=_checked_risk("ask_from", ask_from),
            deny_from=_checked_risk("deny_from", deny_from),
            ceiling=Confinement.of(sandbox, network),
            timeout=checked_seconds("timeout", timeout),
            outlet=Outlet(
                secrets=_checked_secrets(redact),
                result_bytes=_checked_size("output_bytes", output_bytes),
                text_bytes=min(output_bytes, MAX_TEXT_BYTES),
                display_bytes=_checked_size("display_bytes", display_bytes),
            ),
            adapter=_checked_adapter(adapter),
        )
        self.__attrs_init__(_checked_executors(executors), rules)

    def _with_executors(self, executors: Iterable[EffectExecutor]) -> "Harness":
        """The same rules, with these executors ahead of its own."""
        wider = Harness.__new__(Harness)
        wider.__attrs_init__(tuple(dict.fromkeys((*executors, *self._executors))), self._rules)
        return wider


def _least(first: T | None, second: T | None) -> T | None:
    return min((value for value in (first, second) if value is not None), default=None)


def _checked_executors(executors: Iterable[EffectExecutor]) -> tuple[EffectExecutor, ...]:
    listed = tuple(executors) if isinstance(executors, Iterable) else (None,)
    if not all(isinstance(executor, EffectExecutor) for executor in listed):
        raise TypeError('executors must be a list of executors, as in [Workspace("repo")].')
    return listed


def _checked_policies(policies: Iterable[Policy]) -> tuple[Policy, ...]:
    if not isinstance(policies, Iterable):
        raise TypeError("policies must be a list of functions, each of which takes a review.")
    listed = tuple(policies)
    for policy in listed:
        check_callback("A policy", policy, "review")
    return listed


def _checked_adapter(adapter: PolicyAdapter | None) -> PolicyAdapter | None:
    is_whole = hasattr(adapter, "name") and callable(getattr(adapter, "can_meet", None))
    if adapter is not None and not is_whole:
        raise TypeError(f"adapter={adapter!r}: give an object with a name and can_meet(policy).")
    return adapter


def _checked_risk(name: str, risk: Risk | None) -> Risk | None:
    if not isinstance(risk, Risk | None):
        raise TypeError(f"{name}={risk!r}: give a Risk, such as Risk.HIGH, or None for never.")
    return risk


def _checked_secrets(secrets: Iterable[str]) -> tuple[str, ...]:
    if isinstance(secrets, str) or not isinstance(secrets, Iterable):
        raise TypeError("redact must be a list of strings, as in redact=[token].")
    listed = tuple(secrets)
    if not all(isinstance(secret, str) and secret.strip() for secret in listed):
        raise ValueError("redact holds something blank or not a string. Is a variable unset?")
    return listed


def _checked_size(name: str, size: int) -> int:
    return checked_count(name, size, least=_LEAST_BYTES, most=MAX_RESULT_BYTES)
