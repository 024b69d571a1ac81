"""What the commands show of signals, compactions, milestones, rounds and cut-off answers."""

import json
from datetime import UTC, datetime, timedelta

from greenroom import Loop, Milestone, Rounds, open_runtime
from greenroom.kernel import RoundPaced
from greenroom.simulation import Call
from support.provider import finish_chunk, open_provider, text_chunk
from support.steering import steered, until

PACED = """
def look(page: int) -> str:
    return "word " * 80

script = [Call("look", page=page) for page in range(12)]
script += [Call("pace", next="sleep", reason="Wait.", delay_ms=1), "Not yet.", "Done?", "Done."]
loop = Loop(rounds=Rounds(), criteria=["It is done."])
agent = Agent(ScriptedModel(script), tools=[look], loop=loop, context=ContextPolicy(window=1200))
"""


async def test_run_says_why_the_agent_answers_again(shell):
    shell.write("a.py", PACED)
    result = await shell.run("run", "a.py", "Go.")
    assert (result.status, result.out) == (0, "Not yet.\nDone?\nDone.\n")
    for words in ("was compacted from", "Round 1 ended. Next: sleep for", "against its criteria"):
        assert words in result.err


async def test_run_joins_the_pieces_of_an_answer_that_was_cut_off(shell):
    pieces = [("Super", "length"), ("natural.", "stop")]

    async def handler(exchange):
        text, reason = pieces.pop(0)
        return await exchange.stream(text_chunk(text), finish_chunk(reason))

    shell.write("a.py", 'agent = Agent("openai:fake")')
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        assert (await shell.run("run", "a.py", "Go.")).out == "Supernatural.\n"


async def test_a_sleeping_session_shows_what_happened_and_when_it_wakes(shell, tmp_path):
    async def never(context, answer):
        return "No\nRuns"

    url = f"sqlite:///{tmp_path}/a.db"
    loop = Loop(rounds=Rounds(), milestones=[Milestone("built", check=never)])
    nap = Call("pace", next="sleep", reason="Wait.", delay_ms=7_200_000)
    agent = steered("Built.", nap, "Later.", loop=loop)
    async with open_runtime(store=url) as runtime:
        session = runtime.session(agent, id="s")
        await session.signal("Hurry.", source="ci")
        await until(await session.start("Build."), RoundPaced)
    async with open_runtime(store=url) as runtime:
        await runtime.session(agent, id="other").signal("Unread.")

    lines = (await shell.run("show", url, "s")).out.splitlines()
    assert lines[0].startswith("Session s: waiting (wakes 20")
    remarks = {line.split("Z  ")[1]: at for at, line in enumerate(lines) if line.startswith("  * ")}
    assert list(remarks) == [
        "Signal from ci (normal): Hurry.",
        "Milestone built failed attempt 1. No\\nRuns",
        "Round 1 ended. Next: sleep for 2:00:00.",
    ]
    before = [lines[at - 1].strip() for at in remarks.values()]
    assert before == ["Conversation", "| Built.", "| Later."]
    assert "Signal (normal): Unread." in (await shell.run("show", url, "other")).out
    listed = json.loads((await shell.run("sessions", url, "--json")).out.splitlines()[0])
    left = datetime.fromisoformat(listed["wakes_at"]) - datetime.now(UTC)
    assert timedelta(hours=1) < left <= timedelta(hours=2)
