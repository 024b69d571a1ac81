import pytest
import trio

CTRL_C, CTRL_D = "\x03", "\x04"

AGENT = """
def block() -> str:
    print("blocked", flush=True)
    threading.Event().wait()

async def freeze() -> str:
    print("frozen", flush=True)
    threading.Event().wait()

async def model(request):
    last = request.messages[-1].text
    if last in ("stream", "flood"):
        yield "streaming " * (1 if last == "stream" else 200_000)
        await trio.sleep_forever()
    yield Call(last) if last in ("block", "freeze") else await refund_and_echo(request)

agent = Agent(FunctionModel(model), tools=[block, freeze, refund])
"""

MOMENTS = [("stream", "streaming"), ("block", "blocked"), ("refund", "[JSON]: ")]


@pytest.fixture
def shell(shell):
    shell.write("a.py", AGENT)
    return shell


@pytest.mark.parametrize(("prompt", "sign"), MOMENTS)
async def test_one_run_stops_and_exits_130(shell, prompt, sign):
    async with shell.on_terminal("run", "a.py", prompt) as command:
        await command.out.expect(sign)
        await command.type(CTRL_C)
        result = await command.finish()
    assert result.status == 130
    assert result.out.endswith("\nCancelled.\n")
    assert "Traceback" not in result.out
    assert ("block (in doubt)" in result.out) == (prompt == "block")


async def test_a_chat_goes_on_after_each_cancel_and_exits_at_the_prompt(shell):
    async with shell.on_terminal("run", "a.py") as command:
        await command.out.expect("\n> ")
        for prompt, sign in MOMENTS:
            await command.type(f"{prompt}\n")
            await command.out.expect(sign)
            await command.type(CTRL_C)
            await command.out.expect("Cancelled.\r\n> ")
            await command.type("y\n")
            await command.out.expect("heard y\r\n> ")
        await command.type(CTRL_C)
        result = await command.finish()
    assert result.status == 130
    assert "Traceback" not in result.out
    assert "refunded" not in result.out


async def test_ctrl_d_denies_at_a_question_and_ends_at_the_prompt(shell):
    async with shell.on_terminal("run", "a.py") as command:
        await command.type("refund\n")
        await command.out.expect("[JSON]: ")
        await command.type(CTRL_D)
        await command.out.expect("heard The call was denied: the approver gave no answer\r\n> ")
        await command.type(CTRL_D)
        assert (await command.finish()).status == 0


async def test_while_the_file_loads(shell):
    shell.write("slow.py", 'print("loading", flush=True)\nwhile True: time.sleep(0.01)')
    async with shell.start("run", "slow.py") as command:
        await command.err.expect("loading\n")
        command.interrupt()
        result = await command.finish()
    assert (result.status, result.err) == (130, "loading\n")


async def test_while_nobody_reads_the_answer(shell):
    async with shell.start("run", "a.py", "flood") as command:
        await command.out.expect("streaming")
        command.interrupt()
        assert await command.process.wait() == 130


async def test_insisting_ends_a_process_whose_tool_blocks_the_loop(shell):
    async with shell.start("run", "a.py", "freeze") as command:
        await command.err.expect("frozen")
        while command.process.returncode is None:
            command.interrupt()
            with trio.move_on_after(0.2):
                await command.process.wait()
        result = await command.finish()
    assert result.status == 130
    assert "Quit without waiting" in result.err


ON_ASYNCIO = """
import asyncio

async def pay() -> str:
    print("paying", flush=True)
    try:
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        print("rolled back", flush=True)

agent = Agent(ScriptedModel([Call("pay")]), tools=[pay])
"""


async def test_an_asyncio_tool_rolls_back_before_the_exit(shell):
    shell.write("b.py", ON_ASYNCIO)
    async with shell.on_terminal("run", "b.py", "go", "--runs-on", "asyncio") as command:
        await command.out.expect("paying")
        await command.type(CTRL_C)
        result = await command.finish()
    assert result.status == 130
    assert "rolled back" in result.out
    assert result.out.endswith("\nCancelled.\n")
