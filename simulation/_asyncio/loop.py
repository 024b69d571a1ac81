"""An asyncio event loop without a selector. Its tasks, futures and locks are asyncio's own."""

import asyncio
import concurrent.futures
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from typing import Any, NoReturn, Protocol, TypeVar

from greenroom.simulation._asyncio.agenda import Callback

T = TypeVar("T")

_REAL_WORLD = {
    "the network": (
        "getaddrinfo getnameinfo create_connection create_server create_unix_connection "
        "create_unix_server create_datagram_endpoint connect_accepted_socket start_tls sendfile "
        "sock_accept sock_connect sock_recv sock_recv_into sock_recvfrom sock_recvfrom_into "
        "sock_sendall sock_sendfile sock_sendto"
    ),
    "a file descriptor": "add_reader add_writer connect_read_pipe connect_write_pipe",
    "a subprocess": "subprocess_exec subprocess_shell",
    "a signal": "add_signal_handler",
}


class Runner(Protocol):
    """What runs the loop during one simulation."""

    def now(self) -> float:
        """Virtual time."""

    def schedule(self, callback: Callback, when: float | None = None) -> None:
        """Run a callback, soon or at the time `when`."""

    def schedule_from_any_thread(self, callback: Callback) -> None:
        """As `schedule`, for a caller that may be a real thread."""

    def next_hash(self) -> int:
        """A hash for a new task or future."""

    def refuse(self, deed: str) -> NoReturn:
        """End the simulation, because the code that is running does this."""

    @property
    def is_at_work(self) -> bool:
        """Whether a callback is running, and for more than the clearing away of tasks."""


class _SeededHash:
    """asyncio keeps tasks in sets, and a task group cancels them in the order of their hashes."""

    def __init__(self, hash: int, *arguments: Any, **options: Any) -> None:
        self._hash = hash
        super().__init__(*arguments, **options)

    def __hash__(self) -> int:
        return self._hash


class Future(_SeededHash, asyncio.Future[T]):
    """A future whose place in a set is the same in every run of a seed."""


class Task(_SeededHash, asyncio.Task[T]):
    """A task whose place in a set is the same in every run of a seed."""


class VirtualLoop(asyncio.BaseEventLoop):
    """Hands every callback to its `runner`. Without one it is closed, and drops them."""

    def __init__(self) -> None:
        self.runner: Runner | None = None
        self.uses = 0
        """Counts what only code written for asyncio does, such as making a task or a timer."""
        super().__init__()

    def open(self, runner: Runner) -> None:
        """Begin a simulation, with nothing of what the last one has set."""
        self.runner = runner
        self.set_task_factory(None)
        self.set_exception_handler(None)

    def is_running(self) -> bool:
        return self.runner is not None

    def is_closed(self) -> bool:
        return self.runner is None

    def time(self) -> float:
        return self._open_runner.now()

    def call_soon(
        self, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> asyncio.Handle:
        made = self._callback(callback, args, context)
        if self.runner is not None:
            self.runner.schedule(made)
        return made.handle

    def call_soon_threadsafe(
        self, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> asyncio.Handle:
        made = self._callback(callback, args, context)
        if (runner := self.runner) is not None:
            runner.schedule_from_any_thread(made)
        return made.handle

    def call_at(
        self,
        when: float,
        callback: Callable[..., object],
        *args: object,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        self.uses += 1
        context = copy_context() if context is None else context
        handle = asyncio.TimerHandle(when, callback, args, self, context)
        self._open_runner.schedule(Callback(handle, callback, args, context), when)
        return handle

    def create_future(self) -> asyncio.Future[Any]:
        return Future(self._open_runner.next_hash(), loop=self)

    def create_task(  # type: ignore[override]
        self, coro: Coroutine[Any, Any, T], **options: Any
    ) -> asyncio.Task[T]:
        self.uses += 1
        if self.get_task_factory() is not None:
            return super().create_task(coro, **options)
        return Task(self._open_runner.next_hash(), coro, loop=self, **options)

    def run_in_executor(
        self, executor: object, func: Callable[..., T], *args: object
    ) -> asyncio.Future[T]:
        """Inline, a step later. As with a thread, a cancel loses its value but does not stop it."""
        work: concurrent.futures.Future[T] = concurrent.futures.Future()
        work.set_running_or_notify_cancel()
        future = asyncio.wrap_future(work, loop=self)
        self.call_soon(self._work_as_a_thread, work, func, args)
        return future

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        # At any other time it is about the garbage of an earlier run.
        if self.runner is not None and self.runner.is_at_work:
            super().default_exception_handler(context)

    def _work_as_a_thread(
        self, work: concurrent.futures.Future[T], function: Callable[..., T], arguments: Any
    ) -> None:
        try:
            with running_loop_as(None):
                work.set_result(Context().run(function, *arguments))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            work.set_exception(error)

    def _callback(
        self, function: Callable[..., object], args: tuple[object, ...], context: Context | None
    ) -> Callback:
        context = copy_context() if context is None else context
        return Callback(asyncio.Handle(function, args, self, context), function, args, context)

    @property
    def _open_runner(self) -> Runner:
        if self.runner is None:
            raise RuntimeError("The simulation that this event loop belongs to is over.")
        return self.runner


@contextmanager
def running_loop_as(loop: VirtualLoop | None) -> Iterator[None]:
    """With None, for sync code that production would run in a thread."""
    before = asyncio._get_running_loop()
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(before)


def _refusal(method: str, what: str) -> Callable[..., NoReturn]:
    def refuse(loop: VirtualLoop, *arguments: object, **options: object) -> NoReturn:
        loop._open_runner.refuse(f"uses {what} ({method}), which no seed controls")

    return refuse


for _what, _methods in _REAL_WORLD.items():
    for _method in _methods.split():
        setattr(VirtualLoop, _method, _refusal(_method, _what))

LOOP = VirtualLoop()
"""One for all simulations, since a lock in a module's globals stays bound to its first loop."""
