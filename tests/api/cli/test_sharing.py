"""Commands beside another live process, and commands that are interrupted."""

import sys

import pytest
import trio

from greenroom import StoreError, open_runtime
from support.agents import Gate, Till, kinds

STORE = "sqlite:///desk.db"
CLERK = 'clerk = Agent(FunctionModel(refund_and_echo), name="clerk", tools=[refund])\n'


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/desk.db"


async def test_cancel_says_what_it_waits_for(shell, url):
    gate, let_go = Gate(), trio.Event()

    async def wait() -> str:
        try:
            return await gate.wait()
        finally:
            with trio.move_on_after(60, shield=True):
                await let_go.wait()

    async with open_runtime(store=url, tools={"wait": wait}) as runtime:
        run = await runtime.session(gate.agent(), id="busy").start("Wait")
        await gate.entered()
        async with shell.start("cancel", STORE, "busy") as command:
            await command.err.expect(f"Waiting for the process that has {run.id}")
            let_go.set()
            result = await command.finish()
    assert (result.status, result.out) == (0, f"Cancelled {run.id}.\n")


async def test_run_follows_a_session_that_another_process_has(shell, url):
    till = Till()
    shell.write("a.py", CLERK)
    async with open_runtime(store=url, unload_after=None) as runtime:
        await runtime.session(till.agent(), id="s").start("Refund")
        await runtime.approvals.next()
        result = await shell.run("run", "a.py", "--store", STORE, "--session", "s", stdin="y\n")
    assert (result.status, result.out, till.paid) == (0, "done\n", [500])


@pytest.mark.parametrize("answerer", ["keyboard", "elsewhere"])
async def test_a_question_outlasts_the_unloading_of_its_session(shell, url, answerer):
    shell.write("a.py", CLERK)
    async with shell.start("run", "a.py", "refund", "--store", STORE) as command:
        await command.err.expect("[JSON]: ")
        async with open_runtime(store=url) as runtime:
            while (await anext(runtime.sessions())).state != "waiting":
                await trio.sleep(0.05)
            if answerer == "keyboard":
                await command.type("y\n")
            else:
                await runtime.approvals.approve((await runtime.approvals.next()).id)
        result = await command.finish()
    assert (result.status, result.out) == (0, "heard refunded 12\n")


@pytest.mark.parametrize("killed", [True, False])
async def test_an_interrupted_import(shell, url, killed):
    gate = Gate()
    async with open_runtime() as source:
        session = source.session(agent := gate.agent(), id="s")
        await session.start("Wait")
        await gate.entered()
        lines = [line async for line in session.export()]
    async with open_runtime(store=url, agents=[agent]) as runtime:
        async with shell.start("import", STORE, "-") as command:
            await command.type(b"".join(lines[:4]).decode())
            while [each.agent async for each in runtime.sessions()] != ["waiter"]:
                await trio.sleep(0.05)
            command.process.kill() if killed else command.interrupt()
            status = (await command.finish()).status
        session = runtime.session(agent, id="s")
        if killed:
            assert [each.state async for each in runtime.sessions()] == ["incomplete"]
            with pytest.raises(StoreError):
                await session.resume()
        else:
            assert (status, [each async for each in runtime.sessions()]) == (130, [])
        await runtime.import_session(lines)
        await (await session.resume())[0].wait()
        assert (await kinds(session), gate.entries) == (["in_doubt"], 1)


async def test_help_loads_no_runtime():
    program = (
        "import sys; from greenroom._cli.commands import commands; "
        "commands(['--help'], standalone_mode=False); "
        "assert not {'trio', 'greenroom.actors', 'sqlite3'} & set(sys.modules)"
    )
    finished = await trio.run_process([sys.executable, "-c", program], capture_stdout=True)
    assert b"approvals" in finished.stdout
