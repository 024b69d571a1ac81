"""Reads a policy from a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from greenroom.effects._documents import StrPath, errors_in, read_document
from greenroom.effects._policies.table import Table
from greenroom.kernel._governance.policy import Action, Constraint, Policy, RateLimit, Rule
from greenroom.kernel._values.checks import is_number

_ACTIONS = get_args(Action)
_NEEDS_OF_KINDS = {"required": ("required",), "enum": ("values",), "range": ("min", "max")}


def load_policy(path: StrPath) -> Policy:
    """The policy in a TOML, JSON or YAML file, whose keys are the fields of `Policy`.

    Raises OSError if the file cannot be read, and ValueError, naming the key, if it is wrong.
    """
    document = read_document(path)
    with errors_in(Path(path).expanduser()):
        if document is None or document == {}:
            raise ValueError('it states nothing. To allow every call, set default to "allow".')
        spellings = {"default_action": "default", "vetoed_tools": "vetoed"}
        table = Table(Policy, document, "", spellings)
        table.check_choice("default", _ACTIONS)
        _check_vetoed(table)
        _read_list(table, "rules", _rule)
        _read_list(table, "constraints", _constraint)
        _read_list(table, "rate_limits", _rate_limit)
        return table.build()


def _read_list(policy: Table[Policy], name: str, read: Callable[[Any, str], object]) -> None:
    items = policy.values.get(name, [])
    if not isinstance(items, list):
        raise policy.fault(name, f"must be a list of tables. In TOML, head each with [[{name}]].")
    policy.values[name] = [read(item, f"{name}[{index}]") for index, item in enumerate(items)]


def _check_vetoed(policy: Table[Policy]) -> None:
    """One by one, so that the error shows which of a long list is wrong."""
    names = policy.values.get("vetoed")
    for index, name in enumerate(names if isinstance(names, list) else ()):
        try:
            Policy(vetoed=(name,))
        except ValueError:
            raise ValueError(
                f"{policy.place_of('vetoed')}[{index}] is {repr(name)[:80]}. Give one tool's exact"
                ' name. For a pattern, write a rule whose action is "deny".'
            ) from None


def _rule(members: Any, place: str) -> Rule:
    table = Table(Rule, members, place, {"tool_pattern": "tool"})
    table.check_choice("action", _ACTIONS)
    if table.values.get("reason") is None:
        table.values["reason"] = ""
    return table.build()


def _constraint(members: Any, place: str) -> Constraint:
    table = Table(Constraint, members, place, {"tool_pattern": "tool", "kind": "kind"})
    table.check_choice("kind", _NEEDS_OF_KINDS)
    if kind := table.values.pop("kind", None):
        table.values.setdefault("required", kind == "required")
        needs = _NEEDS_OF_KINDS[kind]
        given = (table.values.get(name) for name in needs)
        if all(value is None or value is False for value in given):
            raise table.fault("kind", f"is {kind!r}, so set {' or '.join(needs)} too.")
    return table.build()


def _rate_limit(members: Any, place: str) -> RateLimit:
    spellings = {"tool_pattern": "tool", "max_calls": "calls", "window_ms": "seconds"}
    table = Table(RateLimit, members, place, spellings)
    # JSON has one kind of number, and some programs write 10 as 10.0.
    if isinstance(calls := table.values.get("calls"), float) and calls.is_integer():
        table.values["calls"] = int(calls)
    if table.key_of("seconds") == "window_ms":
        window = table.values["seconds"]
        if not (is_number(window) and 1 <= window <= 1e15):
            raise table.fault("seconds", f"is {repr(window)[:80]}. Give a number from 1 up.")
        table.values["seconds"] = window / 1000
    return table.build()
