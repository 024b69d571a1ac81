"""Typed answers."""

import json
import subprocess
import sys
from dataclasses import dataclass
from typing import Literal, TypedDict

import attrs
import pydantic
import pytest

from greenroom import Agent, Limits, RunError, RunNotCompleted, open_runtime
from greenroom.simulation import Call, ScriptedModel
from support.agents import Gate, add


@attrs.frozen
class WithAttrs:
    cents: int


@dataclass
class WithDataclass:
    cents: int


class WithTypedDict(TypedDict):
    cents: int


class WithPydantic(pydantic.BaseModel):
    cents: int = pydantic.Field(gt=0)


@pytest.mark.parametrize("cls", [WithAttrs, WithDataclass, WithTypedDict, WithPydantic])
async def test_the_model_is_shown_its_faults_until_its_reply_fits(cls):
    script = Call("add", a=1, b=1), "Two.", '{"cents": "two"}', 'Here:\n```json\n{"cents": 2}\n```'
    model = ScriptedModel(script)
    outcome = await Agent(model, instructions="Count.", tools=[add], output_type=cls).run("Go")
    assert outcome.output == cls(cents=2)
    first, _, second, third = model.requests
    schema = json.loads(first.output_schema_json)
    assert (schema["type"], list(schema["properties"])) == ("object", ["cents"])
    assert (
        first.instructions.startswith("Count.") and first.output_schema_json in first.instructions
    )
    assert "Not valid JSON" in second.messages[-1].text
    assert "$.cents" in third.messages[-1].text


@pytest.mark.parametrize(
    ("annotation", "reply", "value"),
    [
        (list[WithAttrs], '[{"cents": 1}]', [WithAttrs(1)]),
        (int, " 7\n", 7),
        (Literal["yes", "no"], '"no"', "no"),
        (WithAttrs | None, "null", None),
    ],
)
async def test_any_type_that_json_can_hold_will_do(annotation, reply, value):
    assert (await Agent(ScriptedModel([reply]), output_type=annotation).run("Go")).output == value


@pytest.mark.parametrize(
    "reply", ["", "{}", "[" * 100_000, "9" * 5000, "```\n" * 50_000], ids=range(5)
)
async def test_retries_run_out_and_the_conversation_goes_on(reply, runtime, autojump_clock):
    model = ScriptedModel([reply, reply, '{"cents": 1}'])
    session = runtime.session(Agent(model, output_type=WithAttrs, limits=Limits(retries=1)))
    outcome = await session.run("Go")
    assert (type(outcome.error), outcome.usage.model_calls) == (RunError, 2)
    with pytest.raises(RunNotCompleted, match=r"Limits\(retries=1\)"):
        _ = outcome.output
    assert (await session.run("Again")).output == WithAttrs(1)


async def test_the_output_is_typed_however_the_run_is_reached(sqlite):
    agent = Agent(ScriptedModel(['{"cents": 1}']), output_type=WithAttrs)
    async with open_runtime(store=sqlite) as runtime:
        async with runtime.session(agent, id="one").stream("Go", key="k") as events:
            *_, ended = [event async for event in events]
        again = await runtime.session(agent, id="one").run("Go", key="k")
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        found = await (await runtime.get_run(ended.run_id)).wait()
    assert ended.outcome.output == again.output == found.output == WithAttrs(1)
    assert json.loads(ended.to_json())["outcome"]["usage"]["spend"] == {}


def test_a_type_that_json_cannot_hold_is_refused():
    with pytest.raises(TypeError, match=r"output_type=.*has no JSON form"):
        Agent("openai:any", output_type=subprocess.Popen)


def test_type_checkers_see_the_output_type(tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir=cache", "typed.py"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    if "import-not-found" in checked.stdout or "import-untyped" in checked.stdout:
        pytest.skip("mypy cannot see this kind of editable install; `make test` makes one it can")
    assert checked.returncode == 0, checked.stdout


TYPED = """
from dataclasses import dataclass
from typing import assert_type
from greenroom import Agent, Runtime

@dataclass
class Refund:
    cents: int

assert_type(Agent("openai:m").run_sync("Go").output, str)
assert_type(Agent("openai:m", output_type=list[Refund]).run_sync("Go").output, list[Refund])

async def main(runtime: Runtime) -> None:
    session = runtime.session(Agent("openai:m", output_type=Refund))
    assert_type((await session.run("Go")).output, Refund)
    assert_type((await (await session.start("Go")).wait()).output, Refund)
"""


@pytest.mark.parametrize(
    "form", ["```json\n{}```", "```json {}```", "So:\n  ```\n  {}\n  ```\nOK?"]
)
async def test_a_fence_need_not_be_tidy_and_may_hold_others(form):
    snippets = ["```py\nx\n```"] * 9
    model = ScriptedModel([form.format(json.dumps(snippets))])
    assert (await Agent(model, output_type=list[str]).run("Go")).output == snippets


async def test_a_published_run_that_has_ended_keeps_its_type():
    async with open_runtime() as runtime:
        await runtime.session(Agent(ScriptedModel(["[1]"]), output_type=list[int])).subscribe("t")
        for _ in range(2):  # The second finds the first, which is no longer live.
            [run] = await runtime.publish("t", "Count.", key="once")
            assert (await run.wait()).output == [1]


async def test_a_resumed_run_that_another_runtime_has_keeps_its_type(sqlite):
    gate = Gate()
    agent = Agent(ScriptedModel([Call("wait"), "[1]"]), tools=[gate.wait], output_type=list[int])
    async with open_runtime(store=sqlite) as owner, open_runtime(store=sqlite) as other:
        await owner.session(agent, id="s").start("Count.")
        await gate.entered()
        [run] = await other.session(agent, id="s").resume()
        gate.open()
        assert (await run.wait()).output == [1]
