"""The two libraries, and how to tell that some code was written for the other one."""

import logging
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias

from greenroom.effects._bridge.errors import WrongLibrary

Library: TypeAlias = Literal["trio", "asyncio"]

_logger = logging.getLogger("greenroom.tools")

# By the library that the code ran on: how that library or the other complains.
_COMPLAINTS = {
    "trio": (
        "no running event loop",
        "There is no current event loop",
        "trio.run received unrecognized yield message",
        "should be used inside a task",
        "should be used with non-None current_task",
        "cannot determine the parent task",
    ),
    "asyncio": ("must be called from async context", "Task got bad yield", "this thread wasn't"),
}
_ADVICE = {
    "trio": (
        "{name} is written for asyncio, but ran on trio. Start from asyncio, with "
        "asyncio.run(agent.run(...)) or the option --runs-on asyncio. Or, if it is a tool, mark it "
        'with @tool(runs_on="asyncio").'
    ),
    "asyncio": (
        "{name} is written for trio, but ran on asyncio. Start from trio, with "
        "agent.run_sync(...) or the option --runs-on trio. Or, if it is a tool, mark it "
        'with @tool(runs_on="trio").'
    ),
}


def checked_library(runs_on: Library | None) -> Library | None:
    """The value of a `runs_on` option."""
    if runs_on not in ("trio", "asyncio", None):
        raise ValueError(f'runs_on={runs_on!r}: give "trio" or "asyncio".')
    return runs_on


def check_is_no_mix_up(error: Exception, function: Callable[..., Any], ran_on: Library) -> None:
    """Raise `WrongLibrary` if `function` raised `error` for want of the other library."""
    text = "".join(traceback.format_exception_only(error))
    if any(each in text for each in _COMPLAINTS[ran_on]):
        advice = _ADVICE[ran_on].format(name=name_of(function))
        _logger.error("%s", advice, exc_info=error)
        raise WrongLibrary(advice) from error


def behind_partials(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a `partial` calls."""
    while isinstance(function, partial):
        function = function.func
    return function


def name_of(function: Any) -> str:
    """For a message. It shows no argument, since one may be secret."""
    function = behind_partials(function)
    return getattr(function, "__name__", type(function).__name__)
