"""Each protocol, against a server that holds requests to its rules."""

import json
from itertools import pairwise

from greenroom import Agent, ContextPolicy, open_runtime, tool
from support.provider.protocols import MESSAGES, each_protocol
from support.readers import LONG

STATE = "State of the task"


@tool(polling=True)
async def look() -> str:
    """Look around."""
    return "a field " * 60


async def converse(protocol, *, window=2000, refuse_over=10**9):
    """Two runs of twelve turns, in which the provider gives the same call ids every time."""
    replies = iter(([("look", "a"), ("look", "b")],) * 12 + ([],) + ([("look", "a")],) * 12 + ([],))

    def answer(body):
        if len(json.dumps(body)) > refuse_over:
            return "prompt is too long: 9000 tokens > 8000 maximum"
        said = "I will have one more look around, and then say what is there."
        return protocol.reply(said, *next(replies), signature="signed")

    async with protocol.serving(answer) as provider, open_runtime() as runtime:
        context = ContextPolicy(window=window, reserve=0, warm_calls=2)
        agent = Agent(protocol.model(provider), tools=[look], limits=LONG, context=context)
        session = runtime.session(agent)
        await session.update_task(directives=["Be brief."])
        for task in ("Look.", "Look again."):
            assert (await session.run(task)).termination == "completed"
    assert not provider.refusals
    return provider.requests


@each_protocol
async def test_the_state_turn_comes_last_and_the_rest_changes_only_at_a_compaction(protocol):
    histories = list(map(protocol.history, await converse(protocol)))
    for history in histories:
        assert [at for at, part in enumerate(history) if STATE in str(part)] == [len(history) - 1]
    extends = [after[: len(before) - 1] == before[:-1] for before, after in pairwise(histories)]
    assert 1 <= extends.count(False) <= 8
    assert "no longer shown" in str(histories[-1][-1])


@each_protocol
async def test_a_providers_own_overflow_error_is_recovered_from(protocol):
    requests = await converse(protocol, window=None, refuse_over=12_000)
    assert 26 < len(requests) < 32


async def test_cache_breakpoints_fall_before_the_state_turn_where_the_next_request_reads():
    ends = []
    for body in await converse(MESSAGES, window=100_000):
        blocks = [block for turn in body["messages"] for block in turn["content"]]
        marked = [at for at, block in enumerate(blocks) if "cache_control" in block]
        assert marked == [*ends[-1:], len(blocks) - 2]
        ends.append(marked[-1])
