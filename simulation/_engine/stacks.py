"""Where tasks stand, in the user's own code."""

import asyncio
from collections.abc import Iterable, Iterator
from types import FrameType

import trio
from trio.lowlevel import Task

from greenroom.simulation._asyncio.origins import AnyTask
from greenroom.simulation._engine.scheduler import Scheduler
from greenroom.simulation._places import is_users, users_place

_TASKS_SHOWN = 20
_WAIT_FOR_A_THREAD = "to_thread_run_sync"


def descends_from(task: Task, ancestor: Task) -> bool:
    """Whether `task` is `ancestor` or runs somewhere beneath it."""
    while task is not ancestor:
        if task.parent_nursery is None:
            return False
        task = task.parent_nursery.parent_task
    return True


def frames_of(task: AnyTask) -> Iterator[tuple[FrameType, int]]:
    """From its own coroutine down to the await at which it stands."""
    if isinstance(task, Task):
        yield from task.iter_await_frames()
        return
    coroutine: object = task.get_coro()
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = getattr(coroutine, "cr_await", None)


def standings(scheduler: Scheduler, tasks: Iterable[AnyTask] | None = None) -> list[str]:
    """A line for each task that is in user code: where, and what it waits for if that shows."""
    lines = []
    for task in scheduler.all_tasks() if tasks is None else tasks:
        frames, info = list(frames_of(task)), scheduler.info_of(task)
        if info and (where := users_place(frames)):
            # Its call on the runtime is made by a trio task.
            stand_ins = (t for t, each in scheduler.tasks.items() if each.origin.starter is task)
            frames += [frame for each in stand_ins for frame in frames_of(each)]
            notes = list(_waits(frames, scheduler))
            notes += ["frozen by a crash"] if scheduler.is_frozen(task) else []
            note = f" ({', '.join(notes)})" if notes else ""
            lines.append(f"{info.label}{note} at {where}")
    if len(lines) > _TASKS_SHOWN:
        lines[_TASKS_SHOWN:] = [f"and {len(lines) - _TASKS_SHOWN} more"]
    return lines


def _waits(frames: list[tuple[FrameType, int]], scheduler: Scheduler) -> Iterator[str]:
    for frame, _ in frames:
        if is_users(frame):
            continue
        name, variables = frame.f_code.co_name, frame.f_locals
        owner = variables.get("self")
        if isinstance(owner, trio.Lock | trio.StrictFIFOLock) and name == "acquire":
            if (holder := owner.statistics().owner) is not None:
                info = scheduler.info_of(holder)
                yield f"waits for a lock held by {info.label if info else 'a task that has ended'}"
        elif isinstance(owner, asyncio.Lock) and name == "acquire":
            yield "waits for a lock"  # asyncio does not note who holds one.
        elif name in ("wait", "advance") and "request" in variables:
            yield f"waits for {variables['request'].id}"
        elif name == "next_approval":
            yield "waits for an approval request"
        elif name == _WAIT_FOR_A_THREAD:
            yield "waits for a real thread"


def waits_for_a_thread(task: Task) -> bool:
    """Slower than `waits_on_the_real_world`, but it sees threads under any limiter."""
    return any(frame.f_code.co_name == _WAIT_FOR_A_THREAD for frame, _ in task.iter_await_frames())


def waits_on_the_real_world() -> bool:
    """Whether some task awaits a thread or a file descriptor, which no seed controls."""
    io = trio.lowlevel.current_statistics().io_statistics
    # trio itself always reads one descriptor, to be woken.
    on_files = getattr(io, "tasks_waiting_read", 0) + getattr(io, "tasks_waiting_write", 0)
    on_files += getattr(io, "tasks_waiting", 0)
    return on_files > 1 or trio.to_thread.current_default_thread_limiter().borrowed_tokens > 0
