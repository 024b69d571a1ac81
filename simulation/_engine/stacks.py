"""Where tasks stand, in the user's own code."""

import linecache
import os
from collections.abc import Iterator, Mapping
from types import FrameType

import trio
from trio.lowlevel import Task

from greenroom.simulation._engine.scheduler import TaskInfo

_NOT_THE_USERS = ("greenroom", "trio", "contextlib")
_TASKS_SHOWN = 20
_WAIT_FOR_A_THREAD = "to_thread_run_sync"


def descends_from(task: Task, ancestor: Task) -> bool:
    """Whether `task` is `ancestor` or runs somewhere beneath it."""
    while task is not ancestor:
        if task.parent_nursery is None:
            return False
        task = task.parent_nursery.parent_task
    return True


def place(filename: str, line: int) -> str:
    """A file and line, with the code that stands there."""
    code = linecache.getline(filename, line).strip()
    relative = os.path.relpath(filename) if filename.startswith(os.getcwd()) else filename
    return f"{relative}:{line}" + (f": {code}" if code else "")


def is_users(frame: FrameType) -> bool:
    """Whether a frame is outside Greenroom and trio."""
    return frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USERS


def standings(tasks: Mapping[Task, TaskInfo]) -> list[str]:
    """A line for each task that is in user code: where, and what it waits for if that shows."""
    lines = []
    for task, info in tasks.items():
        frames = list(task.iter_await_frames())
        users = [(frame, line) for frame, line in frames if is_users(frame)]
        if users:
            frame, line = users[-1]
            notes = [*_waits(frames, tasks), *(["frozen by a crash"] if info.frozen else [])]
            note = f" ({', '.join(notes)})" if notes else ""
            lines.append(f"{info.label}{note} at {place(frame.f_code.co_filename, line)}")
    if len(lines) > _TASKS_SHOWN:
        lines[_TASKS_SHOWN:] = [f"and {len(lines) - _TASKS_SHOWN} more"]
    return lines


def _waits(frames: list[tuple[FrameType, int]], tasks: Mapping[Task, TaskInfo]) -> Iterator[str]:
    for frame, _ in frames:
        if is_users(frame):
            continue
        name, variables = frame.f_code.co_name, frame.f_locals
        owner = variables.get("self")
        if isinstance(owner, trio.Lock | trio.StrictFIFOLock) and name == "acquire":
            holder = owner.statistics().owner
            if holder is not None:
                label = tasks[holder].label if holder in tasks else "a task that has ended"
                yield f"waits for a lock held by {label}"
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
