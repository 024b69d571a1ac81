"""Checks of the user's own."""

import inspect
import traceback
from collections.abc import Callable
from contextvars import ContextVar

from greenroom.effects._groups import first_leaf
from greenroom.simulation._checks.check import CANNOT_SIMULATE, Violation
from greenroom.simulation._places import place, users_place

each_step: ContextVar[list[Callable[[], object]]] = ContextVar("each_step")


def always(check: Callable[[], object]) -> None:
    """From inside a scenario: run `check()` after every scheduler step from now on.

    It fails the run by raising or by returning False. Outside a simulation this does nothing, so
    the same scenario can be run against a real runtime.
    """
    if not callable(check):
        raise TypeError("always() takes a function, as in always(lambda: bank.total <= 100).")
    each_step.get([]).append(check)


def violation_of(check: Callable[..., object], *arguments: object) -> Violation | None:
    """What is wrong according to a user's check, if anything is."""
    try:
        verdict = check(*arguments)
    except Exception as error:
        return violation_from(error, "An invariant")
    if inspect.iscoroutine(verdict):
        verdict.close()
        refusal = TypeError(f"The invariant {verdict.__name__} cannot await. Make it a plain def.")
        return Violation(CANNOT_SIMULATE, str(refusal), refusal)
    if verdict is None or verdict:
        return None
    code = getattr(check, "__code__", None)
    where = place(code.co_filename, code.co_firstlineno) if code else repr(check)
    return Violation(f"invariant {where}", f"An invariant does not hold, at {where}")


def violation_from(error: BaseException, who: str) -> Violation:
    """An exception from user code, named by its type and by the user's line that raised it."""
    error = first_leaf(error)
    where = users_place(traceback.walk_tb(error.__traceback__)) or "its start"
    what = f"{type(error).__name__}: {error}".removesuffix(": ")
    return Violation(f"{type(error).__name__} {where}", f"{who} raised {what}\nat {where}", error)
