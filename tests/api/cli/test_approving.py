import pytest

CLERK = 'clerk = Agent(FunctionModel(refund_and_echo), name="clerk", tools=[refund])\n'


@pytest.mark.parametrize(
    ("typed", "heard"),
    [
        ("y\n", "refunded 12"),
        ("No too dear\n", "denied: too dear"),
        ('e {"order": 7}\n', "refunded 7"),
        ('edit\n{"order": 7}\n', "refunded 7"),
        ('e {"order": "seven"}\n', "invalid"),
        ('e {"order": NaN}\n', "not understood"),
        ("e\n", "no answer"),
        ("\n", "no answer"),
        ("", "no answer"),
        ("yes but only half\ny\n", "not understood"),
    ],
)
async def test_an_answer_from_a_pipe(shell, typed, heard):
    shell.write("a.py", CLERK)
    result = await shell.run("run", "a.py", "refund", stdin=typed)
    assert heard in result.out
    assert result.status == 0


async def test_questions_from_any_depth_come_whole_and_one_at_a_time(shell):
    source = """
        def clerk(name):
            script = [Call("refund", order=1, note="x" * 5000 + "END"), "done"]
            return Agent(ScriptedModel(script), name=name, tools=[refund]).as_tool()

        both = ScriptedModel([[Call("left", task="go"), Call("right", task="go")], "done"])
        mid = Agent(both, name="mid", tools=[clerk("left"), clerk("right")])
        script = [["Asking.", Call("mid", task="go")], "All done."]
        top = Agent(ScriptedModel(script), name="top", tools=[mid.as_tool()])
    """
    shell.write("a.py", source)
    async with shell.on_terminal("run", "a.py:top", "hi") as command:
        await command.out.expect("Asking.")
        for answer in ("y", "n never"):
            await command.out.expect("x" * 5000 + "END")
            await command.out.expect("[JSON]: ")
            await command.type(f"{answer}\n")
        result = await command.finish()
    assert "top > mid > left asks to call refund" in result.out
    assert "top > mid > right asks to call refund" in result.out
    assert "[JSON]: y\n" in result.out
    assert "[JSON]: n never\n" in result.out
    assert result.out.count("refund -> refunded 1") == 1
    assert result.out.endswith("All done.\n")


async def test_a_person_can_mend_a_mistake_but_not_answer_unseen(shell):
    shell.write("a.py", CLERK)
    async with shell.on_terminal("run", "a.py", "refund") as command:
        await command.type("y\n")
        for answer in ("maybe", "e [1]", 'e {"order": 7}'):
            await command.out.expect("[JSON]: ")
            await command.type(f"{answer}\n")
        result = await command.finish()
    assert result.out.endswith("refunded 7\n")


async def test_an_expired_question_is_withdrawn_and_takes_no_line(shell):
    hasty = 'refund = tool(refund.function, approval="required", approval_timeout=0.3)\n'
    shell.write("a.py", hasty + CLERK)
    async with shell.on_terminal("run", "a.py") as command:
        await command.out.expect("> ")
        await command.type("refund\n")
        await command.out.expect("heard The call was not started: nobody approved it in time.")
        await command.type("y\n")
        await command.out.expect("heard y")


async def test_an_effect_is_explained_and_always_answers_for_later_calls(shell):
    source = """
        from greenroom.effects import Custom, CustomExecutor, Harness, Risk

        def deploy() -> Custom:
            return Custom("deploy", risk=Risk.HIGH, description="Ship\\x1b[2J it")

        harness = Harness(executors=[CustomExecutor("deploy", lambda *_: "shipped")])
        script = [Call("deploy"), Call("deploy"), "done"]
        agent = Agent(ScriptedModel(script), tools=[deploy], harness=harness)
    """
    shell.write("a.py", source)
    result = await shell.run("run", "a.py", "go", stdin="a\n")
    assert "Effect: Ship\\u001b[2J it (high risk" in result.err
    assert (result.err.count("Approve?"), result.err.count("-> shipped")) == (1, 2)
