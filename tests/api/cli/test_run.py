import os

import trio

from support.provider import call_chunk, finish_chunk, open_provider, text_chunk

REMOTE = '''
def add(a: int, b: int) -> int:
    """Add."""
    print("adding")
    return a + b

print("loading")
agent = Agent(OpenAIChat("fake", retries=1), name="sums", tools=[add])
'''


async def test_stdout_has_only_the_answer_and_gets_it_as_it_streams(shell):
    seen = trio.Event()

    async def handler(exchange):
        if exchange.body["messages"][-1]["role"] == "user":
            call = call_chunk("add", {"a": 1, "b": 2}, id="c1")
            return await exchange.stream(call, finish_chunk("tool_calls"))
        await exchange.send(text_chunk("It is "))
        await seen.wait()
        return await exchange.stream(text_chunk("3."), finish_chunk())

    shell.write("a.py", REMOTE)
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        async with shell.start("run", "a.py", "1 + 2?") as command:
            await command.out.expect("It is ")
            seen.set()
            result = await command.finish()
    assert (result.status, result.out) == (0, "It is 3.\n")
    assert '[sums] add {"a": 1, "b": 2}' in result.err
    assert "[sums] add -> 3" in result.err
    assert "loading" in result.err
    assert "adding" in result.err


async def test_a_retried_reply_starts_on_a_new_line(shell):
    seen = trio.Event()

    async def handler(exchange):
        if seen.is_set():
            return await exchange.stream(text_chunk("Second try."), finish_chunk())
        await exchange.send(text_chunk("First"))
        await seen.wait()
        return await exchange.cut()

    shell.write("a.py", REMOTE)
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        async with shell.start("run", "a.py", "hi") as command:
            await command.out.expect("First")
            seen.set()
            result = await command.finish()
    assert (result.status, result.out) == (0, "First\nSecond try.\n")
    assert "disregard it" in result.err


async def test_a_missing_key_gets_one_line(shell):
    async def handler(exchange):
        await exchange.respond(401, {"error": {"message": "no key"}})

    shell.write("a.py", 'agent = Agent("openai:fake")')
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        result = await shell.run("run", "a.py", stdin="one\ntwo\n")
    [line] = result.err.splitlines()
    assert "OPENAI_API_KEY" in line
    assert (result.status, len(provider.requests)) == (1, 1)


async def test_a_dead_server_gets_one_line(shell):
    shell.write("a.py", 'agent = Agent(OpenAIChat("fake", retries=0))')
    result = await shell.run("run", "a.py", "hi")
    [line] = result.err.splitlines()
    assert shell.env["OPENAI_BASE_URL"] in line
    assert result.status == 1


async def test_a_bad_base_url_gets_one_line(shell):
    shell.write("a.py", 'agent = Agent("openai:fake")')
    shell.env["OPENAI_BASE_URL"] = "not a url"
    result = await shell.run("run", "a.py", "hi")
    [line] = result.err.splitlines()
    assert "OPENAI_BASE_URL is not a usable URL" in line
    assert result.status == 1


async def test_the_model_is_swapped_at_every_depth(shell):
    async def handler(exchange):
        tools = exchange.body.get("tools")
        if tools and exchange.body["messages"][-1]["role"] == "user":
            call = call_chunk(tools[0]["function"]["name"], {"task": "go"}, id="c1")
            return await exchange.stream(call, finish_chunk("tool_calls"))
        return await exchange.stream(text_chunk("done"), finish_chunk())

    source = """
        low = Agent(ScriptedModel([]), name="low")
        mid = Agent("openai:old", name="mid", tools=[low.as_tool(name="other")])
        top = Agent(ScriptedModel([]), name="top", tools=[mid.as_tool()])
    """
    shell.write("a.py", source)
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        result = await shell.run("run", "a.py:top", "hi", "--model", "openai:new")
    assert [request["model"] for request in provider.requests] == ["new"] * 5
    assert result.out == "done\n"
    assert result.err.splitlines()[-2:] == ["[top > mid] other -> done", "[top] mid -> done"]


async def test_a_sub_agent_that_never_starts_holds_nothing_up(shell):
    source = """
        helper = Agent(ScriptedModel([]), name="helper")
        top = Agent(ScriptedModel([Call("helper", task=1), "done"]), tools=[helper.as_tool()])
    """
    shell.write("a.py", source)
    result = await shell.run("run", "a.py:top", "hi")
    assert "helper (failed)" in result.err
    assert result.out == "done\n"


async def test_a_chat_reads_a_pipe_or_a_file_to_its_end(shell):
    source = """
        async def count(request):
            return f"{len(request.messages)} {request.messages[-1].text}"
        agent = Agent(FunctionModel(count))
    """
    shell.write("a.py", source)
    piped = await shell.run("run", "a.py", stdin="one\n\ntwo")
    assert (piped.status, piped.out, piped.err) == (0, "1 one\n3 two\n", "")

    shell.write("lines.txt", "one\r\n\r\ntwo\r\n", prelude="")
    for path, out in ((shell.folder / "lines.txt", piped.out), (os.devnull, "")):
        async with (
            await trio.open_file(path) as file,
            shell.start("run", "a.py", stdin=file.fileno()) as command,
        ):
            result = await command.finish()
        assert (result.status, result.out) == (0, out)


async def test_an_endless_line_is_refused(shell):
    shell.write("a.py", "agent = Agent(FunctionModel(echo_last))")
    result = await shell.run("run", "a.py", stdin="x" * 2**21)
    assert "over 1 MiB" in result.err
    assert result.status == 1


async def test_escapes_and_markup_stay_text_and_a_tool_shows_its_traceback(shell):
    source = r"""
        import logging
        logging.basicConfig()
        NASTY = "\x1b]0;title\x07\x9b2J\u202e[red]x[/blue]"

        def read(context: Context[None]) -> str:
            context.progress(NASTY)
            return NASTY + "\nApprove?"

        def crash() -> str:
            raise KeyError(NASTY) from RuntimeError(NASTY)

        calls = [Call("read"), Call("crash"), Call("refund", order=1, note=NASTY), Call(NASTY)]
        agent = Agent(ScriptedModel([calls, NASTY]), tools=[read, crash, refund])
    """
    shell.write("a.py", source)
    result = await shell.run("run", "a.py", "hi")
    shown = r"\u001b]0;title\u0007\u009b2J\u202e[red]x[/blue]"
    assert (result.status, result.out) == (0, f"{shown}\n")
    assert (result.out + result.err).replace("\n", "").isprintable()
    assert rf"read -> {shown}\nApprove?" in result.err
    assert f'"note": "{shown}"' in result.err
    assert "Traceback" in result.err
    assert ", in crash" in result.err


async def test_a_timeout_ends_even_a_wait_for_approval(shell):
    shell.write("a.py", "agent = Agent(FunctionModel(refund_and_echo), tools=[refund])")
    async with shell.start("run", "a.py", "refund", "--timeout", "0.3") as command:
        result = await command.finish()
    assert "timed out" in result.err.splitlines()[-1]
    assert result.status == 124


async def test_a_limit_is_a_failure(shell):
    source = """
        async def again(request):
            return Call("nothing")
        agent = Agent(FunctionModel(again), limits=Limits(turns=2))
    """
    shell.write("a.py", source)
    result = await shell.run("run", "a.py", "hi")
    assert "max_turns" in result.err.splitlines()[-1]
    assert result.status == 1


async def test_a_closed_pipe_ends_the_run_quietly(shell):
    source = """
        async def babble(request):
            while True:
                yield "word "
                await trio.lowlevel.checkpoint()
        agent = Agent(FunctionModel(babble))
    """
    shell.write("a.py", source)
    async with shell.start("run", "a.py", "hi") as command:
        await command.out.expect("word")
        await command.out.stream.aclose()
        result = await command.finish()
    assert (result.status, result.err) == (141, "")


async def test_a_reply_that_the_provider_cut_short_is_pointed_out(shell):
    async def handler(exchange):
        return await exchange.stream(text_chunk("You owe $1"), finish_chunk("length"))

    shell.write("a.py", REMOTE)
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        async with shell.start("run", "a.py", "hi") as command:
            result = await command.finish()
    assert (result.status, result.out) == (0, "You owe $1" * 4 + "\n")  # Continued three times.
    assert "cut this reply short" in result.err
