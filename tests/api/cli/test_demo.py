import re

import pytest
import trio

from greenroom import Message, Session
from greenroom._cli.desk.shift import Shift
from greenroom._cli.desk.show import run_show
from greenroom._cli.failures import Failure
from support.provider import call_chunk, finish_chunk, open_provider, text_chunk


def counts(report):
    rows = re.findall(r"^ *(\S.*?) {2,}([\d,]+)$", report, re.MULTILINE)
    return {label: int(count.replace(",", "")) for label, count in rows}


async def test_a_thousand_agents_leave_nothing_behind(shell):
    result = await shell.run("demo")
    measured = counts(result.out)
    assert (result.status, result.err) == (0, "")
    assert measured.pop("completed") == 900
    assert measured.pop("cancelled") == 100
    assert measured.pop("tasks left") == measured.pop("calls left unanswered") == 0
    assert sorted(measured.values()) == [16, 16, 17, 17, 17, 17]
    assert "The model is scripted" in result.out
    assert "1,000 running at once" in result.out
    assert "200 edited, 100 denied" in result.out
    assert " running, " in result.out
    assert "\x1b" not in result.out


async def test_ctrl_c_stops_it_and_gives_the_cursor_back(shell):
    async with shell.on_terminal("demo") as command:
        await command.out.expect(" running, ")
        await command.type("\x03")
        result = await command.finish()
    assert result.status == 130
    assert "Traceback" not in result.out
    assert result.out.rindex("\x1b[?25h") > result.out.rindex("\x1b[?25l")


async def test_a_real_model_gets_few_agents(shell):
    calls = {
        "billing": call_chunk("billing", {"task": "refund"}, id="c1"),
        "refund": call_chunk("refund", {"number": 12, "cents": 10}, id="c1"),
    }

    async def handler(exchange):
        if exchange.body["messages"][-1]["role"] == "tool":
            return await exchange.stream(text_chunk("Done."), finish_chunk())
        call = calls[exchange.body["tools"][-1]["function"]["name"]]
        return await exchange.stream(call, finish_chunk("tool_calls"))

    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        result = await shell.run("demo", "--model", "openai:fake")
    measured = counts(result.out)
    assert (result.status, measured["completed"], measured["cancelled"]) == (0, 9, 1)
    assert "can cost money, so only 10 run" in result.out
    assert {request["model"] for request in provider.requests} == {"fake"}


async def test_a_refused_key_gets_one_line(shell):
    async def handler(exchange):
        await exchange.respond(401, {"error": {"message": "no key"}})

    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        result = await shell.run("demo", "--model", "openai:fake")
    [line] = result.err.splitlines()
    assert "OPENAI_API_KEY" in line
    assert result.status == 1


async def test_a_leaked_task_is_counted(monkeypatch, capsys, nursery, autojump_clock):
    work = Shift.work

    async def work_and_leak(self, tickets):
        nursery.start_soon(trio.sleep_forever)
        await work(self, tickets)

    monkeypatch.setattr(Shift, "work", work_and_leak)
    with pytest.raises(Failure, match="left something behind"):
        await run_show(3, None)
    assert counts(capsys.readouterr().out)["tasks left"] == 1


async def test_a_lost_result_in_a_childs_history_is_counted(monkeypatch, capsys, autojump_clock):
    history = Session.history

    async def history_without_refunds(self) -> list[Message]:
        return [message for message in await history(self) if message.tool != "refund"]

    monkeypatch.setattr(Session, "history", history_without_refunds)
    with pytest.raises(Failure, match="left something behind"):
        await run_show(3, None)
    assert counts(capsys.readouterr().out)["calls left unanswered"] == 3
