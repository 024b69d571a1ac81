"""The commands that work on a store, run in this process."""

import json
import logging

import pytest
import trio
from click.testing import CliRunner

from greenroom import open_runtime, tool
from greenroom._cli.commands import commands
from greenroom.effects import InDoubt
from greenroom.simulation import Call
from support.agents import above, scripted

STEERING = "\x1b[2J\u202e\nRuns"


@tool(approval="required", approval_level=2)
async def refund(cents: int) -> str:
    return f"refunded {cents}"


async def ship(to: str) -> str:
    raise InDoubt("The carrier hung up.")


@tool(sensitivity="secret")
async def unlock(pin: str) -> str:
    raise InDoubt(f"The safe took {pin}.")


@tool(sensitivity="secret", approval="required")
async def reset(pin: str) -> str:
    return "reset"


CLERK = scripted(
    Call("ship", to=STEERING),
    Call("refund", cents=500),
    Call("refund", cents=1),
    "clerk done",
    name="clerk",
    tools=[ship, refund],
)
DESK = above(CLERK, "desk")
VAULT = scripted(Call("unlock", pin="pin-A"), Call("reset", pin="pin-B"), tools=[unlock, reset])


async def fill(url):
    async with open_runtime(store=url) as runtime:
        chat = runtime.session(scripted(f"Hi{STEERING}", "Bye", name="chatter"), id="chat")
        await chat.run("Hello")
        await chat.run("Goodbye")
        await runtime.session(DESK, id="ticket").start("Refund")
        await runtime.approvals.next()
        await runtime.for_tenant("acme").session(VAULT, id="safe").start("Open")
        await runtime.approvals.next()


async def finish(url, child, approve=None):
    async with open_runtime(store=url, approve=approve) as runtime:
        for run in await runtime.session(DESK, id="ticket").resume():
            await run.wait()
        return [message.text for message in await runtime.session(CLERK, id=child).history()]


@pytest.fixture
def db(tmp_path, monkeypatch):
    logger = logging.getLogger("greenroom")  # The command takes it over.
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)
    monkeypatch.chdir(tmp_path)
    trio.run(fill, "sqlite:///desk.db")
    return "desk.db"


def invoke(*arguments):
    return CliRunner().invoke(commands, arguments, catch_exceptions=False)


def text(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def objects(*arguments):
    return [json.loads(line) for line in text(*arguments, "--json").splitlines()]


def test_sessions(db):
    rows = [line.split()[2:] for line in text("sessions", db).splitlines()[1:]]
    assert rows == [
        ["finished", "4", "chatter", "chat"],
        ["waiting", "2", "desk", "ticket"],
        ["waiting", "4", "agent", "safe", "(tenant", "acme)"],
    ]
    assert [each["id"] for each in objects("sessions", db, "--tenant", "acme")] == ["safe"]
    assert text("sessions", db, "--tenant", "nobody") == "There are no sessions.\n"


def test_show_has_the_whole_tree(db):
    lines = text("show", db, "ticket").splitlines()
    titles = [line for line in lines[2:] if line and not line.startswith(" ")]
    assert titles == ["Conversation", "Runs", "Children", "Open approvals", "Calls in doubt"]
    [shown] = objects("show", db, "ticket")
    assert shown["approvals"][0]["arguments"] == {"cents": 500}
    assert shown["doubts"][0]["arguments"] == {"to": STEERING}
    [child] = objects("show", db, shown["children"][0]["session_id"])
    assert (child["root_session_id"], child["messages"][2]["result"]) == ("ticket", "in_doubt")
    assert objects("show", db, "chat")[0]["usage"]["model_calls"] == 2


def test_text_stays_text(db):
    for arguments in (["show", db, "chat"], ["show", db, "ticket"], ["settle", db]):
        shown = text(*arguments)
        assert "\\u001b[2J\\u202e" in shown and "\x1b" not in shown
        assert shown.splitlines().count("Runs") == (arguments[0] == "show")


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_show_hides_secrets_and_an_approver_sees_them(db, form):
    shown = text("show", db, "safe", "--tenant", "acme", *form)
    assert "unlock" in shown and "reset" in shown and "pin-" not in shown
    assert "pin-B" in text("approvals", db, *form)


def test_approve_with_an_edit_and_a_standing_grant(db):
    request = objects("approvals", db)[0]
    assert "needs --level 2" in text("approvals", db)
    assert "level=2" in invoke("approve", db, request["id"]).output
    assert "pending" in invoke("approve", db, request["id"], "--tenant", "acme").output
    options = "--level", "2", "--standing", "--by", "ana", "--arguments", '{"cents": 7}'
    assert objects("approve", db, request["id"], *options)[0]["verdict"] == "approved"
    said = trio.run(finish, f"sqlite:///{db}", request["session_id"])
    assert said[4].endswith("refunded 7") and said[6] == "refunded 1"


def test_deny_and_settle(db):
    request, doubt = objects("approvals", db)[0], objects("settle", db)[0]
    text("deny", db, request["id"], "--reason", "too dear")
    text("settle", db, doubt["id"], "--happened", "--result", "It left today.", "--by", "ana")
    assert [each["tenant"] for each in objects("approvals", db) + objects("settle", db)] == [
        "acme"
    ] * 2
    trio.run(finish, f"sqlite:///{db}", request["session_id"], lambda request: False)
    assert "denied: too dear" in text("show", db, request["session_id"])
    assert "It left today." in text("show", db, "ticket")


def test_cancel_needs_no_agent(db):
    child = objects("show", db, "ticket")[0]["children"][0]["id"]
    result = invoke("cancel", db, child)
    assert result.exit_code == 124 and "The cancel is stored" in result.output
    [ended] = objects("cancel", db, "ticket")
    assert ended["termination"] == "user_abort"
    assert text("cancel", db, "ticket") == "Session ticket has no unfinished run.\n"
    run = objects("show", db, "chat")[0]["runs"][0]["id"]
    assert "had already ended (completed)" in text("cancel", db, run)


def test_fork_export_import_delete_and_prune(db, tmp_path):
    assert text("fork", db, "chat", "--turn", "1", "--into", "retry") == "retry\n"
    assert objects("show", db, "retry")[0]["message_count"] == 2
    text("export", db, "ticket", "-o", "ticket.jsonl")
    assert (tmp_path / "ticket.jsonl").read_text("utf-8") == text("export", db, "ticket")
    assert text("import", "new.db", "ticket.jsonl") == "Imported ticket: 2 messages, stopped.\n"
    assert objects("approvals", "new.db") == objects("approvals", db)[:1]
    text("delete", db, "ticket", "--cancel")
    assert text("prune", db, "--older-than", "1h") == "Deleted 0 sessions.\n"
    doomed = objects("prune", db, "--older-than", "0s", "--dry-run")
    assert [each["id"] for each in doomed] == ["chat", "retry"]
    assert objects("prune", db, "--older-than", "0s") == doomed
    assert [each["id"] for each in objects("sessions", db)] == ["safe"]


def test_mistakes_get_one_line_and_change_nothing(db, tmp_path):
    before, url = objects("sessions", db), "postgresql://ana:hunter2@host/db"
    for arguments, words in [
        (["sessions", "typo.db"], "There is no store"),
        (["sessions", db, "--tenant", ""], "printable"),
        (["sessions", url.replace("//", "/")], "neither a file nor a URL"),
        (["sessions", db, url], "unexpected extra argument"),
        (["show", db, "safe"], "Check the id, tenant"),
        (["fork", db, "chat", "--turn", "9"], "has finished 2"),
        (["fork", db, "chat", "--into", "ticket"], "already a session"),
        (["export", db, "chat", "-o", db], "was left as it is"),
        (["export", db, "typo", "-o", "out.jsonl"], "no session"),
        (["export", db, "chat", "-o", "no/out.jsonl"], "Cannot write"),
        (["import", "new.db", url], "Cannot read"),
        (["import", "password=hunter2", db], "neither a file nor a URL"),
        (["import", db, db], "not a Greenroom export"),
        (["delete", db, "ticket"], "--cancel"),
        (["prune", db, "--older-than", "30"], "as in 30d"),
        (["approve", db, "x", "--arguments", "[]"], "JSON object"),
        (["deny", db, "x"], "No approval request"),
        (["cancel", db, "x"], "no run or session"),
        (["settle", db, "x"], "--did-not-happen"),
        (["settle", db, "--happened"], "Name the call"),
        (["settle", db, "x", "--happened"], "is in doubt"),
    ]:
        result = invoke(*arguments)
        assert result.exit_code in (1, 2) and "hunter2" not in result.output
        assert words in result.output.splitlines()[-1]
    assert objects("sessions", db) == before
    assert [path.name for path in tmp_path.iterdir()] == [db]


def test_on_postgresql(db, postgres):
    text("export", db, "safe", "--tenant", "acme", "-o", "safe.jsonl")
    text("import", postgres, "safe.jsonl")
    assert objects("settle", postgres) == objects("settle", db, "--tenant", "acme")
    text("delete", postgres, "safe", "--tenant", "acme", "--cancel")
    assert objects("sessions", postgres) == []
