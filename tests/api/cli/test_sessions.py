from support.provider import finish_chunk, open_provider, text_chunk

STORE = ("--store", "sqlite:///chat.db")

DESK = """
def look_up() -> str:
    print("looking up")
    return "found"

clerk = Agent(FunctionModel(refund_and_echo), name="clerk", tools=[refund])
script = [Call("look_up"), Call("clerk", task="refund"), "Settled.", "Goodbye."]
desk = Agent(ScriptedModel(script), name="desk", tools=[look_up, clerk.as_tool()])
"""


async def kill_at_the_question(shell, session):
    async with shell.start("run", "a.py:desk", "hi", *STORE, "--session", session) as command:
        await command.err.expect("[JSON]: ")
        command.process.kill()


async def test_a_run_cancelled_mid_stream_is_continued_in_a_new_process(shell):
    async def handler(exchange):
        if exchange.body["messages"][-1]["content"] == "go on":
            return await exchange.stream(text_chunk("a time."), finish_chunk())
        await exchange.send(text_chunk("Once upon"))
        return await exchange.hang()

    shell.write("a.py", 'agent = Agent("openai:fake")')
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        async with shell.start("run", "a.py", "a story", *STORE) as command:
            await command.out.expect("Once upon")
            command.interrupt()
            first = await command.finish()
        session = first.err.splitlines()[0].split("--session ")[1]
        second = await shell.run("run", "a.py", "go on", *STORE, "--session", session)
    assert (first.status, first.out) == (130, "Once upon\n")
    assert (second.status, second.out, second.err) == (0, "a time.\n", "")
    asked, cut_off, _ = provider.requests[-1]["messages"]
    assert asked["content"] == "a story"
    assert cut_off["content"].startswith("Once upon")


async def test_a_pending_approval_is_picked_up_before_the_new_prompt(shell):
    shell.write("a.py", DESK)
    await kill_at_the_question(shell, "s")
    result = await shell.run("run", "a.py:desk", "bye", *STORE, "--session", "s", stdin="y\n")
    assert (result.status, result.out) == (0, "Settled.\nGoodbye.\n")
    assert "desk > clerk asks to call refund" in result.err
    assert "refund -> refunded 12" in result.err
    assert "looking up" not in result.err


async def test_only_the_named_sessions_question_is_asked(shell):
    shell.write("a.py", DESK)
    for session in ("first", "second"):
        await kill_at_the_question(shell, session)
    for session in ("second", "first"):
        result = await shell.run("run", "a.py:desk", *STORE, "--session", session, stdin="y\n")
        assert (result.status, result.out) == (0, "Settled.\n")
        assert result.err.count("Approve?") == 1
