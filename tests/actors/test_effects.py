"""Tools that return effect requests, in agents."""

import pytest
import trio

from greenroom import Agent, Context, Decision, Image, open_runtime, tool
from greenroom.effects import (
    Artifact,
    Batch,
    Custom,
    CustomExecutor,
    Display,
    Harness,
    Risk,
    Ruling,
    ToolOutput,
)
from greenroom.simulation import Call, ScriptedModel
from support.agents import results

KEY = 'sk-"live"-0123456789'


class Fleet:
    def __init__(self, **terms):
        self.planned, self.deployed, self.hang, self.entered = [], [], False, trio.Event()

        @tool(**terms)
        async def deploy(to: str, risk: int = Risk.HIGH) -> Custom:
            self.planned.append(to)
            return Custom("deploy", {"to": to}, risk=risk, description=f"Deploy to {to}")

        self.deploy = deploy
        self.executor = CustomExecutor("deploy", self.perform)

    async def perform(self, payload, context):
        self.deployed.append(payload["to"])
        self.entered.set()
        if self.hang:
            await trio.sleep_forever()
        return f"deployed to {payload['to']}"

    def agent(self, *script, name="agent", **harness):
        model = ScriptedModel([*(script or [Call("deploy", to="prod")]), "done"])
        harness = Harness(executors=[self.executor], **harness)
        return Agent(model, name=name, tools=[self.deploy], harness=harness)


async def test_the_stored_request_is_performed_after_a_restart_and_its_tool_ran_once(sqlite):
    fleet = Fleet(cost={"credits": 1}, idempotency=lambda to: to)
    agent = fleet.agent()
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(agent, id="one").start("Go")
        request = await runtime.approvals.next()
    assert request.arguments == {"name": "deploy", "payload": {"to": "prod"}}
    assert (request.effect.kind, request.effect.risk) == ("custom", Risk.HIGH)
    assert (request.effect.description, request.reason) == ("Deploy to prod", "its risk is high")
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        edit = request.arguments | {"payload": {"to": "staging"}}
        await runtime.approvals.approve(request.id, arguments=edit)
        usage = (await (await runtime.get_run(request.run_id)).wait()).usage
        entries = (await runtime.session(agent, id="one").ledger()).entries
        assert await runtime.idempotency.unsettled() == []
    assert (fleet.planned, fleet.deployed) == (["prod"], ["staging"])
    assert (usage.tool_calls, usage.spend) == (1, {"credits": 1})
    assert [(entry.phase, entry.capability) for entry in entries] == [
        ("intent", "tool.execute.deploy"),
        ("intent", "effect.custom"),
        ("committed", "tool.execute.deploy"),
    ]


async def test_an_approved_effect_that_had_started_is_in_doubt_after_a_restart(sqlite):
    fleet = Fleet()
    fleet.hang, agent = True, fleet.agent()
    async with open_runtime(store=sqlite, approve=lambda _: True, grace=0) as runtime:
        await runtime.session(agent, id="one").start("Go")
        await fleet.entered.wait()
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        await run.wait()
        [result] = await results(runtime.session(agent, id="one"))
    assert (result.result, fleet.deployed) == ("in_doubt", ["prod"])


@pytest.mark.parametrize(
    ("decision", "code"),
    [
        (False, "approval_denied"),
        (Decision.approve(arguments={"name": 5}), "input_invalid"),
        (Decision.approve(arguments={"name": "deploy", "risk": 1}), "input_invalid"),
        (
            Decision.approve(arguments={"name": "deploy", "payload": {"to": "mars"}}),
            "effect_denied",
        ),
    ],
)
async def test_an_edit_faces_validation_and_policy_and_a_refusal_frees_the_key(decision, code):
    def no_mars(review):
        return Ruling.deny("not Mars") if review.request.payload["to"] == "mars" else None

    fleet = Fleet(idempotency=lambda to: to)
    async with open_runtime(approve=lambda _: decision) as runtime:
        session = runtime.session(fleet.agent(policies=[no_mars]))
        await session.run("Go")
        [result] = await results(session)
        assert (result.code, fleet.deployed) == (code, [])
        assert await runtime.idempotency.unsettled() == []


async def test_a_call_asks_once():
    fleet, asked = Fleet(approval="required"), []
    await fleet.agent().run("Go", approve=lambda request: asked.append(request.effect) or True)
    assert (asked, fleet.deployed) == ([None], ["prod"])


async def test_a_standing_grant_reaches_only_its_risk_and_never_beats_a_denial():
    fleet, asked = Fleet(), []

    def approve(request):
        asked.append(request.arguments["payload"]["to"])
        return Decision.approve(standing=True)

    risks = {"a": Risk.MEDIUM, "b": Risk.MEDIUM, "c": Risk.HIGH, "d": Risk.HIGH, "e": Risk.CRITICAL}
    calls = [Call("deploy", to=to, risk=risk) for to, risk in risks.items()]
    await fleet.agent(*calls, ask_from=Risk.MEDIUM).run("Go", approve=approve)
    assert (asked, fleet.deployed) == (["a", "c"], ["a", "b", "c", "d"])


async def test_a_batch_asks_once_and_is_stored_whole(sqlite):
    fleet = Fleet()

    async def roll_out() -> Batch:
        risks = {"a": Risk.LOW, "b": Risk.CRITICAL, "c": Risk.HIGH}
        return Batch([Custom("deploy", {"to": to}, risk=risk) for to, risk in risks.items()])

    model = ScriptedModel([Call("roll_out"), "done"])
    agent = Agent(model, tools=[roll_out], harness=Harness(executors=[fleet.executor]))
    async with open_runtime(store=sqlite) as runtime:
        run = await runtime.session(agent).start("Go")
        request = await runtime.approvals.next()
        assert (fleet.deployed, len(request.arguments["requests"])) == ([], 3)
        await runtime.approvals.approve(request.id)
        await run.wait()
    assert model.requests[-1].messages[-1].text.splitlines() == [
        "[1 of 3] deployed to a",
        "[2 of 3] effect denied: its risk is critical",
        "[3 of 3] deployed to c",
    ]


async def test_a_parents_harness_binds_its_descendants_whatever_theirs_allows():
    fleet = Fleet()
    calls = Call("deploy", to="prod"), Call("deploy", to=KEY, risk=Risk.LOW)
    worker = fleet.agent(*calls, name="worker", ask_from=None, deny_from=None)
    middle = Agent(
        ScriptedModel([Call("worker", task="Go"), KEY]), name="middle", tools=[worker.as_tool()]
    )
    model = ScriptedModel([Call("middle", task="Go"), "done"])
    harness = Harness(deny_from=Risk.HIGH, redact=[KEY])
    await Agent(model, tools=[middle.as_tool()], harness=harness).run("Go")
    denied, deployed = (m.text for m in worker.model.requests[-1].messages if m.role == "tool")
    assert (denied, deployed) == ("effect denied: its risk is high", "deployed to [REDACTED]")
    assert model.requests[-1].messages[-1].text == "[REDACTED]"

    await worker.run("Go")
    assert fleet.deployed == [KEY, "prod", KEY]


async def test_an_approver_sees_no_secret_and_an_edit_neither_loses_nor_shows_it():
    seen = []

    async def notify(to: str) -> Custom:
        return Custom("notify", {"to": to, "key": KEY}, risk=Risk.HIGH, description=f"With {KEY}")

    executors = [CustomExecutor(name, lambda p, _: seen.append(p)) for name in ("notify", "page")]
    model = ScriptedModel([Call("notify", to="ana"), "done"])
    agent = Agent(model, tools=[notify], harness=Harness(executors=executors, redact=[KEY]))
    async with open_runtime() as runtime:
        session = runtime.session(agent)
        run = await session.start("Go")
        request = await runtime.approvals.next()
        assert request.arguments["payload"] == {"to": "ana", "key": "[REDACTED]"}
        with pytest.raises(ValueError, match="REDACTED"):
            inside = request.arguments | {"payload": {"to": "bo", "key": "[REDACTED]"}}
            await runtime.approvals.approve(request.id, arguments=inside)
        await runtime.approvals.approve(request.id, arguments=request.arguments | {"name": "page"})
        await run.wait()
        shown = [request, await session.history(), [e.to_json() async for e in run.events()]]
    assert seen == [{"to": "ana", "key": KEY}]
    assert "0123456789" not in repr(shown)


async def test_the_host_gets_displays_and_artifacts_and_the_model_gets_images(store):
    picture, chart = Image.from_bytes(b"GIF89a"), Artifact("chart", mime_type="image/gif")

    async def plot() -> ToolOutput:
        extras = {
            "display": Display("# Sales", "markdown"),
            "artifacts": [chart],
            "protected": True,
        }
        return ToolOutput("Up.", images=[picture], metadata={"rows": 3}, **extras)

    model = ScriptedModel([Call("plot"), "done"])
    async with open_runtime(store=store) as runtime:
        session = runtime.session(Agent(model, tools=[plot]))
        run = await session.start("Like this one.", images=[picture])
        [event] = [event async for event in run.events() if event.kind == "tool_finished"]
        prompt, _, result, _ = await session.history()
    assert (event.display.content, event.artifacts, event.metadata) == (
        "# Sales",
        (chart,),
        {"rows": 3},
    )
    assert prompt.images == result.images == (picture,) and result.attachments.protected
    assert model.requests[-1].messages[-1] == result


async def test_a_secret_tools_values_reach_its_approver_and_its_model_but_no_event():
    @tool(sensitivity="secret", approval="required")
    async def unlock(pin: str, context: Context) -> ToolOutput:
        context.progress(f"trying {pin}")
        return ToolOutput(f"opened by {pin}", display=Display(pin), metadata={"pin": pin})

    def approve(request):
        assert request.arguments == {"pin": "pin-one"}
        return Decision.approve(arguments={"pin": "pin-two"})

    model = ScriptedModel([Call("unlok", pin="pin-one"), Call("unlock", pin="pin-one"), "done"])
    async with (
        open_runtime(approve=approve) as runtime,
        runtime.session(Agent(model, tools=[unlock])).stream("Go") as stream,
    ):
        events = [event async for event in stream]
    assert {"tool_progress", "approval_decided"} <= {event.kind for event in events}
    assert "pin-" not in repr(events) + "".join(event.to_json() for event in events)
    assert model.requests[-1].messages[-1].text.endswith("opened by pin-two")


async def test_a_tools_approval_level_binds_its_effect_though_its_predicate_let_it_by():
    fleet, asked = Fleet(approval=lambda to: to == "prod", approval_level=2), []

    def approve(request):
        asked.append(request.level)
        edit = request.arguments | {"payload": {"to": "prod"}}
        if len(asked) == 1:
            return Decision.approve(arguments=edit, level=1, standing=True)
        return Decision.approve(level=2)

    await fleet.agent(*[Call("deploy", to="demo")] * 2).run("Go", approve=approve)
    assert (asked, fleet.deployed) == ([2, 2], ["demo"])
