import threading

import pytest
import trio

from greenroom.effects._host import Host
from greenroom.effects._tools.context import Context


def test_a_context_can_be_made_by_hand():
    context = Context[str](deps="a key")
    context.progress("nobody is listening")
    assert (context.deps, context.tenant, context.metadata) == ("a key", None, {})
    assert "a key" not in repr(context)
    with pytest.raises(TypeError, match="takes a str"):
        context.progress(1)


def test_time_and_randomness_are_the_hosts():
    host = Host()
    host.now = lambda: 12.0
    context = Context(host=host)
    assert (context.now(), context.random) == (12.0, host.random)


async def test_progress_is_reported_on_the_trio_thread():
    reports = []
    context = Context(report=lambda text: reports.append((text, threading.get_ident())))
    context.progress("task \ud800")
    await trio.to_thread.run_sync(context.progress, "thread")
    here = threading.get_ident()
    assert reports == [("task \ufffd", here), ("thread", here)]


async def test_a_report_that_fails_does_not_stop_trio(caplog):
    context = Context(report=lambda text: 1 / 0)
    await trio.to_thread.run_sync(context.progress, "thread")
    assert "ZeroDivisionError" in caplog.text


def test_progress_is_dropped_once_trio_has_finished():
    reports = []

    async def make():
        return Context(report=reports.append)

    trio.run(make).progress("late")
    assert reports == []
