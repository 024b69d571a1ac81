import logging
import re
from pathlib import Path

import greenroom
from greenroom import Agent, ModelError, open_runtime, tool
from greenroom.effects import Harness
from greenroom.simulation import Call, ScriptedModel


def agent_whose_tool_raises(error, **options):
    def crash() -> None:
        raise error

    return Agent(ScriptedModel([Call("crash"), "done"]), name="a", tools=[crash], **options)


async def test_a_record_names_its_session_and_run(caplog):
    child = agent_whose_tool_raises(KeyError("plain"))
    models = [ScriptedModel([ModelError("No.", kind="auth")]), ScriptedModel(["done"])]
    parent = Agent(ScriptedModel([Call("a", task="go"), "done"]), tools=[child.as_tool()])
    async with open_runtime() as runtime:
        outcome = await runtime.session(Agent(models), id="s1").run("go")
        await runtime.session(parent, id="s2").run("go")
    logging.getLogger("greenroom.store").error("Of no run")
    fallback, crash, other = caplog.records
    assert (fallback.session_id, fallback.run_id) == ("s1", outcome.run_id)
    assert crash.session_id.startswith("child_")
    assert (other.session_id, other.run_id) == (None, None)
    assert "\nKeyError: 'plain'" in caplog.text


async def test_a_run_that_is_not_resumed_is_named(caplog, tmp_path):
    @tool(approval="required")
    async def refund() -> None: ...

    store = f"sqlite:///{tmp_path}/s.db"
    async with open_runtime(store=store) as runtime:
        agent = Agent(ScriptedModel([Call("refund")]), tools=[refund])
        run = await runtime.session(agent, id="s1").start("go")
    async with open_runtime(store=store) as runtime:
        await runtime.resume()
    assert [(record.session_id, record.run_id) for record in caplog.records] == [("s1", run.id)]


def test_a_providers_words_stay_on_one_line(caplog):
    refusal = ModelError("No.\nERROR forged \x1b[2J\u202e" + "x" * 5000, kind="auth")
    Agent([ScriptedModel([refusal]), ScriptedModel(["done"])]).run_sync("go")
    assert r"No.\nERROR forged \u001b[2J\u202ex" in caplog.messages[0]
    assert len(caplog.messages[0]) == 4000


def test_a_traceback_holds_no_secret_and_forges_no_record(caplog):
    error = RuntimeError("wrapped")
    error.__cause__ = ValueError("hunter2\nERROR forged \x1b[2J")
    agent_whose_tool_raises(error, harness=Harness(redact=["hunter2"])).run_sync("go")
    assert "  | ValueError: [REDACTED]\n  | ERROR forged \\u001b[2J\n" in caplog.text
    assert "hunter2" not in caplog.text


def test_an_argument_that_cannot_be_written_raises_nothing(caplog):
    class Unspeakable:
        def __str__(self):
            raise RuntimeError

    logging.getLogger("greenroom.tools").error("It said %s", Unspeakable())
    assert caplog.messages == ["It said %s"]


def test_every_logger_in_the_source_is_ours_and_finishes_its_records(caplog):
    package = Path(greenroom.__file__).parent
    source = "".join(path.read_text() for path in package.rglob("*.py"))
    names = set(re.findall(r'getLogger\(("greenroom.*?"|__name__)\)', source))
    assert len(names) > 5
    for name in names:
        assert re.fullmatch(r'"greenroom(\.\w+)?"', name)
        logging.getLogger(name.strip('"')).error("a\nb")
        assert caplog.messages[-1] == r"a\nb", f"Add {name} to SUBJECTS in api/_logs.py"
