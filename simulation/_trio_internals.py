"""The only use of trio's private names. The dependency on trio is bounded because of them.

With `_ALLOW_DETERMINISTIC_SCHEDULING` set, trio hands each batch of runnable tasks to
`_r.shuffle`, even an empty one, and then runs the batch from its end. Whoever is `_r` therefore
decides the order, and can take tasks out or put them back.
"""

import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import trio
from trio._core import _generated_run, _mock_clock, _run

_internals: Any = _run
_one_at_a_time = threading.RLock()

# Their public home, `trio.testing`, imports pytest, which every process would wait for.
MockClock = _mock_clock.MockClock
wait_all_tasks_blocked = _generated_run.wait_all_tasks_blocked

IDLE_PASSES_TO_BE_SURE = 3
"""After this many empty batches in a row, with the clock standing still, nothing will run."""


class Abandoned(Exception):
    """Raised through trio's loop when not even cancellation ends the tasks."""


class _Arranger:
    """Stands in for trio's `Random`. A trio run in any other thread still gets the real one."""

    def __init__(self, arrange: Callable[[list[trio.lowlevel.Task]], None], original: Any) -> None:
        self._arrange = arrange
        self._original = original
        self._thread = threading.get_ident()

    def shuffle(self, batch: list[trio.lowlevel.Task]) -> None:
        if threading.get_ident() == self._thread:
            self._arrange(batch)
        else:
            self._original.shuffle(batch)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


def run_arranged(
    main: Callable[[], Awaitable[None]],
    arrange: Callable[[list[trio.lowlevel.Task]], None],
    clock: trio.abc.Clock,
    *instruments: trio.abc.Instrument,
) -> None:
    """`trio.run`, with each batch put in order by `arrange`, until that raises `Abandoned`."""
    try:
        with _scheduling_by(arrange):
            trio.run(main, clock=clock, instruments=instruments)
    except trio.TrioInternalError as error:
        if not isinstance(error.__cause__, Abandoned):
            raise


@contextmanager
def _scheduling_by(arrange: Callable[[list[trio.lowlevel.Task]], None]) -> Iterator[None]:
    with _one_at_a_time:
        original = _internals._r, _internals._ALLOW_DETERMINISTIC_SCHEDULING
        _internals._r = _Arranger(arrange, original[0])
        _internals._ALLOW_DETERMINISTIC_SCHEDULING = True
        try:
            yield
        finally:
            _internals._r, _internals._ALLOW_DETERMINISTIC_SCHEDULING = original


def awaited_nursery(task: trio.lowlevel.Task) -> trio.Nursery | None:
    """The nursery at whose end a task waits for its children, if that is where it stands."""
    nurseries: list[Any] = task.child_nurseries
    return next((each for each in nurseries if each._parent_waiting_in_aexit), None)


def drop_shields(task: trio.lowlevel.Task) -> None:
    """Let a cancel from outside reach a task, whatever it has shielded itself with."""
    status: Any = task._cancel_status
    while status is not None:
        status._scope.shield = False
        status = status.parent


@contextmanager
def between_tasks() -> Iterator[None]:
    """During a block that does not await, trio looks as it does to a loop whose guest it is."""
    context, sniffed = _internals.GLOBAL_RUN_CONTEXT, _internals.sniffio_library
    task, library = context.task, sniffed.name
    del context.task
    sniffed.name = None
    try:
        yield
    finally:
        context.task, sniffed.name = task, library
