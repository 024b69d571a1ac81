"""What a study runs, what it never runs, and what it refuses."""

import gc
import json
import math
import socket

import pytest
import trio
from attrs import frozen
from pytest import approx

from greenroom import Agent, Context, ContextPolicy, Hooks, Limits, Loop, OpenAIChat, Prices, tool
from greenroom.effects import Workspace
from greenroom.kernel import Reply
from greenroom.simulation import (
    Call,
    Distribution,
    FunctionModel,
    ModelProfile,
    People,
    Recording,
    ScriptedModel,
    SimulationError,
    ToolProfile,
    WhatIf,
    _recording,
    simulate,
)
from greenroom.simulation._whatif.running import trial
from greenroom.teams import message_tools
from greenroom.workflows import Spawn, Workflow

MODEL = "openai:gpt-5-mini"
SAYS_OK = {MODEL: ModelProfile(reply="ok")}


@frozen
class Order:
    cents: int


def find_order(number: int) -> Order:
    """Look an order up."""
    raise AssertionError("A study must not run this.")


def clerk(heard, function=find_order, call=Call("find_order", number=12), **options):
    def answer(request):
        if request.messages[-1].role == "user":
            return call
        heard.append(request.messages[-1].text)
        return "done"

    return Agent(FunctionModel(answer), name="clerk", tools=[function], **options)


def run(agent, arrivals=3, **options):
    return WhatIf(agent, "Hello", rate=1, **options).run(arrivals=arrivals)["baseline"]


def varied():
    helper = Agent(MODEL, name="helper", tools=[find_order])
    flow = Workflow("flow", [Spawn("a", helper, over=["x", "y"]), Spawn("b", helper)])
    model = ModelProfile(
        reply=[Call("find_order", number=1), "ok"],
        latency=Distribution.exponential(1),
        output_tokens=Distribution.uniform(1, 900),
        prices=Prices(input=1, output=2),
        failure_rate=0.2,
        max_concurrency=8,
    )
    tools = {"find_order": ToolProfile(latency=Distribution.exponential(1), failure_rate=0.3)}
    return WhatIf(flow, "Hello", rate=1, models={MODEL: model}, tools=tools)


def test_the_same_seed_gives_the_same_figures():
    first, again, other = (varied().run(arrivals=20, seed=seed) for seed in (1, 1, 2))
    assert first.to_json() == again.to_json()
    assert first["baseline"].time != other["baseline"].time


def test_configurations_meet_the_same_calls_in_whatever_order_they_come():
    study = varied().versus("tight", models={MODEL: ModelProfile(max_concurrency=2)})
    loose, tight = study.run(arrivals=20).configurations
    assert tight.time.mean > 2 * loose.time.mean
    assert tight.change.mean == approx(tight.time.mean - loose.time.mean)
    assert tight.cost.percentiles == approx(loose.cost.percentiles)
    for name in (MODEL, "find_order"):
        assert tight.queue(name).failed == loose.queue(name).failed > 0


def test_versus_leaves_its_study_alone_and_can_change_the_agent():
    study = WhatIf(Agent(MODEL), "Hello", rate=1, models={MODEL: ModelProfile(reply="", latency=2)})
    worker = Agent(MODEL)
    twice = Workflow("twice", [Spawn("a", worker), Spawn("b", worker, "{a}")])
    assert study.versus("two", agent=twice).run(arrivals=3)["two"].time.mean == approx(4)
    with pytest.raises(KeyError, match="The names are: baseline"):
        study.run(arrivals=3)["two"]


async def echo(number):
    return f"order {number}"


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (None, "ok"),
        (Order(5), '{"cents":5}'),
        (lambda number: number + 1, "13"),
        (echo, "order 12"),
    ],
)
def test_a_tool_gives_its_supposed_result_and_does_not_run(result, text):
    heard = []
    figures = run(clerk(heard), tools={"find_order": ToolProfile(result=result)})
    assert (heard, figures.warnings) == ([text] * 3, ())


def test_a_result_function_gets_the_context_and_its_errors_are_told():
    async def balance(context: Context[dict]) -> int:
        """Read the balance."""
        return context.deps["balance"]

    heard, tools = [], {"balance": ToolProfile(result=balance)}
    agent = clerk(heard, balance, Call("balance"))
    run(agent, tools=tools, deps={"balance": 7})
    assert heard == ["7"] * 3
    assert "KeyError('balance')" in run(agent, tools=tools, deps={}).warnings[-1]


def test_arrivals_do_not_share_idempotency_keys():
    once = tool(find_order, idempotency=lambda number: str(number))
    figures = run(clerk([], once), tools={"find_order": ToolProfile(latency=1)})
    assert figures.queue("find_order").calls_per_run == 1


def test_an_executor_touches_nothing(tmp_path):
    agent = clerk(
        [],
        Workspace(tmp_path, sandbox="workspace_write"),
        Call("write_file", path="a.txt", content="x"),
    )
    figures = run(agent, tools={"write_file": ToolProfile(latency=2)}, people=People())
    assert (figures.time.mean, list(tmp_path.iterdir())) == (approx(2), [])


def test_built_in_tools_do_their_work():
    model = ScriptedModel([Call("update_plan", plan=["Look around"]), "done"])
    run(Agent(model, loop=Loop(plan=True)))
    assert "Look around" in model.requests[-1].messages[-1].text


def test_a_result_too_long_to_show_can_be_read():
    model = ScriptedModel(
        [Call("find_order", number=1), Call("read_result", call_id="call_2"), "done"]
    )
    tools = {"find_order": ToolProfile(result="word " * 30_000)}
    figures = run(Agent(model, tools=[find_order]), 1, tools=tools)
    assert (figures.queue("read_result").failed, figures.warnings) == (0, ())
    assert "word word" in model.requests[-1].messages[-1].text


def test_an_agent_that_is_asked_by_message_is_stood_in_for_too():
    editor, heard = Agent(MODEL, name="editor"), []
    (ask,) = message_tools(ask=[editor])
    agent = clerk(heard, ask, Call("ask_agent", to="editor", text="Well?"))
    with pytest.raises(SimulationError, match="never calls"):
        run(agent)
    figures = run(agent, agents=[editor], models={MODEL: ModelProfile(reply="Fine", latency=2)})
    assert "Fine" in heard[-1]
    assert (figures.time.mean, figures.queue(MODEL).calls_per_run) == (approx(2, abs=0.5), 1)


def test_prompts_are_taken_in_turn_and_agents_have_replies_of_their_own():
    heard = []
    listen = FunctionModel(lambda request: heard.append(request.messages[0].text) or "ok")
    flow = Workflow(
        "flow",
        [
            Spawn("a", Agent(MODEL, name="pricer", output_type=Order)),
            Spawn("b", Agent(MODEL, name="writer"), "{input} {a.cents}"),
        ],
    )
    models = {MODEL: ModelProfile(reply=listen), "pricer": ModelProfile(reply='{"cents": 5}')}
    WhatIf(flow, ["x", "y"], rate=1, models=models).run(arrivals=3)
    assert heard == ["x 5", "y 5", "x 5"]


def test_a_recording_answers_every_arrival(tmp_path, monkeypatch):
    agent, path = Agent(MODEL), tmp_path / "replies.jsonl"
    reply = Reply(text="Hi", input_tokens=100, output_tokens=10)
    with monkeypatch.context() as patched:
        patched.setattr(_recording, "_ask_for_real", lambda model, request: reply)
        recording = Recording(path, record=True)
        simulate(lambda runtime: runtime.session(agent).run("Hello"), recording=recording)
    with pytest.raises(ValueError, match="never asks a real model"):
        ModelProfile(reply=recording)
    models = {MODEL: ModelProfile(reply=Recording(path), prices=Prices(input=1, output=10))}
    assert run(agent, models=models).cost.mean == approx(200 / 1e6)
    with pytest.raises(SimulationError, match=r"has no reply .* 'Other'"):
        WhatIf(agent, "Other", rate=1, models=models).run()


def test_the_agents_own_limits_and_fallbacks_apply():
    agent = Agent([OpenAIChat("slow", timeout=5, retries=0), MODEL], limits=Limits(cost=1))
    prices = Prices(input=1, output=1)
    models = {
        "openai:slow": ModelProfile(reply="ok", latency=9, prices=prices),
        MODEL: ModelProfile(reply="ok", latency=1, prices=prices),
    }
    figures = run(agent, models=models)
    assert (figures.time.mean, figures.queue("openai:slow").failed) == (approx(6), 1)


def test_a_cost_that_leaves_a_model_out_says_so():
    agent = clerk([], Agent(MODEL, name="helper").as_tool(), Call("helper", task="Go"))
    assert run(agent, models=SAYS_OK).cost is None
    models = SAYS_OK | {"function": ModelProfile(prices=Prices(input=1, output=1))}
    assert run(agent, models=models).warnings == (
        f"The cost leaves out {MODEL}, for want of prices.",
    )


def test_a_study_shorter_than_its_runs_says_so():
    figures = run(Agent(ScriptedModel(["ok"], latency=3600)), 30)
    assert "queues may not have filled" in figures.warnings[0]


def test_arrivals_stop_when_too_many_are_under_way(monkeypatch):
    monkeypatch.setattr(trial, "_MOST_AT_ONCE", 20)
    agent = Agent(ScriptedModel(["ok"], latency=3600))
    figures = run(agent, 50)
    assert (figures.arrivals, figures.is_steady) == (15, False)
    assert "only 15 arrivals were measured" in figures.warnings[0]
    with pytest.raises(SimulationError, match="before the warm-up was over"):
        run(agent, 500)


def test_finished_runs_leave_no_objects_behind():
    counts, calls = [], iter(range(10**6))

    async def count(context, request):
        if next(calls) in (100, 420):
            gc.collect()
            counts.append(len(gc.get_objects()))

    helper = Agent(MODEL, name="helper", hooks=Hooks(before_model=count))
    run(Workflow("flow", [Spawn("a", helper)]), 450, models=SAYS_OK)
    assert counts[1] - counts[0] < 320


async def test_it_runs_inside_trio():
    assert json.loads(WhatIf(Agent(MODEL), "Hi", rate=1, models=SAYS_OK).run(arrivals=1).to_json())


def test_an_approval_with_nobody_to_ask_ends_the_study():
    with pytest.raises(SimulationError, match=r"'find_order' needs approval.*people=People"):
        run(clerk([], tool(find_order, approval="required")), 10_000)


async def wait_for_ever(number):
    await trio.sleep_forever()


async def wait_for_a_socket(number):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        await trio.lowlevel.wait_readable(ours)


@pytest.mark.parametrize(
    ("result", "words"), [(wait_for_ever, "will never come"), (wait_for_a_socket, "real I/O")]
)
def test_a_wait_that_virtual_time_cannot_end_is_an_error(result, words):
    with pytest.raises(SimulationError, match=words):
        run(clerk([]), 1, tools={"find_order": ToolProfile(result=result)})


@pytest.mark.parametrize(
    "agent",
    [
        Agent(MODEL),
        Agent([ScriptedModel(["ok"]), MODEL]),
        Agent(ScriptedModel(["ok"]), context=ContextPolicy(summarizer=MODEL)),
        Agent(ScriptedModel(["ok"]), handoffs=[Agent(MODEL, name="other")]),
        Workflow("flow", [Spawn("a", Agent(MODEL))]),
    ],
    ids=["own", "fallback", "summarizer", "handoff", "node"],
)
def test_a_real_model_without_a_reply_is_refused_at_once(agent):
    with pytest.raises(ValueError, match=rf"never calls.*'{MODEL}': ModelProfile\(reply="):
        WhatIf(agent, "Hello", rate=1, models={MODEL: ModelProfile(latency=1)})


def study(**options):
    agent = Agent(MODEL, name="clerk", tools=[find_order])
    return WhatIf(agent, "Hello", **{"rate": 1, "models": SAYS_OK} | options)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: study(models={"openai:gpt5-mini": ModelProfile()}), f"Did you mean '{MODEL}'"),
        (lambda: study(tools={"find_orders": ToolProfile()}), "Did you mean 'find_order'"),
        (lambda: study().versus("b", tools={"zzz": ToolProfile()}), "names are: find_order"),
        (lambda: study(models={"clerk": ModelProfile(max_concurrency=1)}), "belong to a model"),
        (lambda: study(models={MODEL: "ok"}), "profiles by name"),
        (lambda: study(people=3), "give People"),
        (lambda: study(rate=0), "arrivals a second"),
        (lambda: study(rate=math.nan), "arrivals a second"),
        (lambda: study().versus("baseline"), "Two configurations"),
        (lambda: study().run(arrivals=0), "arrivals=0"),
        (lambda: study().run(warm_up=-1), "warm_up=-1"),
        (lambda: WhatIf(Agent(MODEL), [], rate=1), "at least one"),
        (lambda: ModelProfile(latency="2s"), "latency='2s'"),
        (lambda: ModelProfile(latency=-1), "latency=-1"),
        (lambda: ModelProfile(failure_rate=5), "0.02 for 2%"),
        (lambda: ModelProfile(reply=OpenAIChat("big")), "network model"),
        (lambda: ModelProfile(reply=Call("add")), "a script"),
        (lambda: ToolProfile(max_concurrency=0), "from 1 up"),
        (lambda: People(count=1.5), "count=1.5"),
        (lambda: Distribution.uniform(2, 1), "Swap"),
        (lambda: Distribution.lognormal(median=3, p95=2), "no lower"),
        (lambda: Distribution.empirical([]), "no samples"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(mistake, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mistake()


def test_progress_rises_through_each_configuration():
    seen = []
    study = WhatIf(Agent(ScriptedModel(["Done."])), "Go.", rate=1).versus("busy", rate=2)
    study.run(arrivals=200, warm_up=0, progress=lambda share, name: seen.append((share, name)))
    assert seen == [(0, "baseline"), (0.25, "baseline"), (0.5, "busy"), (0.75, "busy")]


def test_a_worktree_cannot_be_stood_in_for(tmp_path):
    coder = Agent(ScriptedModel(["Done."]), name="coder", tools=[Workspace(tmp_path)])
    script = [Call("coder", task="Write."), "Done."]
    lead = Agent(ScriptedModel(script), tools=[coder.as_tool(isolation="worktree")])
    with pytest.raises(SimulationError, match="worktree"):
        WhatIf(lead, "Go.", rate=1).run(arrivals=1)
