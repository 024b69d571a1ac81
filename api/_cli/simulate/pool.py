"""Worker processes that answer in order, and never outlive the command."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import TypeVar

from greenroom._cli.failures import Failure
from greenroom._cli.status import Status

T = TypeVar("T")

_CALLS_AHEAD_PER_WORKER = 16


class Pool:
    """Runs calls in other processes. Keep results small: see `open_pool`."""

    def __init__(self, executor: ProcessPoolExecutor, size: int) -> None:
        self.size = size
        self._executor = executor

    def run(self, call: Callable[[], T]) -> T:
        """What `call()` returns or raises in a worker."""
        return self._submit(call).result()

    def run_each(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        """The results, in order. A lone worker starts no call before its result is asked for."""
        started: deque[Future[T]] = deque()
        for call in calls:
            started.append(self._submit(call))
            if len(started) > (self.size - 1) * _CALLS_AHEAD_PER_WORKER:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    def _submit(self, call: Callable[[], T]) -> Future[T]:
        # A worker that starts here inherits the mask, and so is deaf to Ctrl-C even as it boots.
        with _holding_interrupts():
            return self._executor.submit(call)


@contextmanager
def open_pool(size: int) -> Iterator[Pool]:
    """Leaving kills the workers, whatever they are doing. Raises `Failure` if one dies sooner.

    The executor would wait for ever for the rest of a result that a kill had cut in two, so a
    result must fit in one write to a pipe.
    """
    # A scenario that loops over a set of strings then runs alike in every worker and every replay.
    os.environ.setdefault("PYTHONHASHSEED", "0")
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    executor = ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield Pool(executor, size)
    except BrokenProcessPool:
        raise Failure(
            "A worker process died. It was killed, ran out of memory, or the scenario ended it."
        ) from None
    finally:
        with _holding_interrupts():
            for worker in multiprocessing.active_children():
                worker.kill()
            executor.shutdown()


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _prepare_worker() -> None:
    # A simulation builds and drops a whole runtime, so frequent collections find little to free.
    gc.set_threshold(20_000)
    sys.stdout = sys.stderr  # What the user's code prints is no part of the result.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(Status.FAILED)
