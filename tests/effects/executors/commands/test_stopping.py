import os
import sys
import threading

import pytest
import trio
from trio.testing import MockClock

from greenroom import Agent, open_runtime
from greenroom.effects import ExecuteCommand, Harness, Workspace, open_harness
from greenroom.simulation import Call, ScriptedModel

# The grandchild ignores SIGTERM, and reports once it does. The command waits for that.
FAMILY = """
import os, signal, time
line = os.open("lifeline", os.O_WRONLY)
{before}
settled, settle = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        {grandchild}
        os.write(settle, b".")
        os.write(line, b"up")
    time.sleep(60)
    os._exit(0)
os.read(settled, 1)
{after}
"""


def family(before="", grandchild="", after="time.sleep(60)"):
    return FAMILY.format(before=before, grandchild=grandchild, after=after)


async def cancel_a_run_during(script, root, lifeline):
    model = ScriptedModel([Call("run_command", argv=["python", "-S", "-c", script]), "Done."])
    agent = Agent(model, tools=[Workspace(root, sandbox="workspace_write", allow_advisory=True)])
    async with open_runtime(approve=lambda request: True) as runtime:
        session = runtime.session(agent)
        run = await session.start("Go")
        assert await lifeline.hear() == b"up"
        assert lifeline.is_held()
        await run.cancel()
        assert not lifeline.is_held()
        assert (await session.history())[-1].result == "in_doubt"


async def test_a_cancelled_run_leaves_no_process(either_way, root, lifeline):
    await cancel_a_run_during(family(), root, lifeline)


async def test_a_confined_command_that_ignores_sigterm_is_killed(confined, root, lifeline):
    deaf = family(before="signal.signal(signal.SIGTERM, signal.SIG_IGN)", grandchild="os.setsid()")
    await cancel_a_run_during(deaf, root, lifeline)


async def test_a_command_may_clean_up_however_much_it_prints(either_way, root, lifeline, perform):
    script = """
import os, signal, time
def leave(*_):
    print("x" * 500_000)
    open("tidied", "w").close()
    os._exit(0)
signal.signal(signal.SIGTERM, leave)
os.write(os.open("lifeline", os.O_WRONLY), b"up")
time.sleep(60)
"""
    async with trio.open_nursery() as nursery:
        nursery.start_soon(perform, script)
        await lifeline.hear()
        nursery.cancel_scope.cancel()
    assert (root / "tidied").exists()


async def test_a_normal_exit_leaves_no_process(either_way, lifeline, perform):
    escape = "os.setsid()" if either_way == "confined" else ""
    result = await perform(family(grandchild=escape, after="print('bye')"))
    assert result.text.startswith("exit code 0")
    assert result.text.endswith("bye")
    assert not lifeline.is_held()


async def test_killing_the_host_kills_a_confined_command(confined, root, lifeline):
    host = """
import sys, trio
from greenroom.effects import ExecuteCommand, Harness, Workspace, open_harness

async def main():
    workspace = Workspace(sys.argv[1], sandbox="workspace_write")
    async with open_harness(Harness(executors=[workspace])) as harness:
        await harness.perform(ExecuteCommand(["python", "-S", "-c", sys.argv[2]]), approved=True)

trio.run(main)
"""
    script = family(grandchild="os.setsid()").replace("sleep(60)", "sleep(300)")
    process = await trio.lowlevel.open_process([sys.executable, "-c", host, root, script])
    try:
        assert await lifeline.hear() == b"up"
    finally:
        process.kill()
        await process.wait()
    assert await lifeline.hear() == b""


def test_output_survives_a_timeout(either_way, lifeline, perform):
    clock = MockClock(rate=1)
    script = family(before="print('so far, so good')").replace("SIG_IGN", "SIG_DFL")

    async def run_out_the_clock():
        await lifeline.hear()
        clock.jump(500)

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run_out_the_clock)
            return await perform(ExecuteCommand(["python", "-S", "-c", script], timeout=100))

    result = trio.run(main, clock=clock)
    assert result.error.code == "deadline_exceeded"
    assert "after 100 seconds" in result.text
    assert result.text.endswith("[stdout]\nso far, so good")
    assert not lifeline.is_held()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
async def test_no_worker_thread_is_the_parent_of_a_sandbox(confined, lifeline, perform):
    """An idle worker retires after ten seconds, and the sandbox would die with it."""
    async with trio.open_nursery() as nursery:
        nursery.start_soon(perform, family())
        await lifeline.hear()
        status = trio.Path(f"/proc/self/task/{threading.get_native_id()}/children")
        children = await status.read_text() if await status.exists() else None
        nursery.cancel_scope.cancel()
    if children is None:
        pytest.skip("this kernel does not list a thread's children")
    assert children.split()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
async def test_a_cancel_at_any_step_leaves_nothing(either_way, root):
    class Canceller(trio.abc.Instrument):
        def __init__(self, scope, steps):
            self.scope, self.steps = scope, steps

        def after_task_step(self, task):
            self.steps -= 1
            if self.steps == 0:
                self.scope.cancel()

    workspace = Workspace(root, sandbox="workspace_write", allow_advisory=True)
    async with open_harness(Harness(executors=[workspace])) as harness:
        descriptors = len(os.listdir("/proc/self/fd"))
        for steps in range(1, 500):
            with trio.CancelScope() as scope:
                trio.lowlevel.add_instrument(canceller := Canceller(scope, steps))
                try:
                    await harness.perform(ExecuteCommand(["true"]), approved=True)
                finally:
                    trio.lowlevel.remove_instrument(canceller)
            assert os.listdir(root) == []
            if not scope.cancel_called:
                break
    assert steps > 10
    assert len(os.listdir("/proc/self/fd")) <= descriptors + 1
