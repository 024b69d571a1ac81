"""The figures, against queueing theory and arithmetic."""

import heapq
import math
import random
from statistics import fmean

import pytest
import trio
from pytest import approx

from greenroom import Agent, Hooks, OpenAIChat, Prices, tool
from greenroom.simulation import (
    Call,
    Distribution,
    FunctionModel,
    ModelProfile,
    People,
    ScriptedModel,
    ToolProfile,
    WhatIf,
)

MODEL = "openai:gpt-5-mini"


def erlang_wait(servers, load):
    offered = servers * load
    all_busy = offered**servers / math.factorial(servers) / (1 - load)
    some_free = sum(offered**busy / math.factorial(busy) for busy in range(servers))
    return all_busy / (all_busy + some_free) / (servers - offered)


def one_call(rate=1, *, timeout=None, **profile):
    models = {MODEL: ModelProfile(reply="ok", **profile)}
    return WhatIf(Agent(MODEL), "Hello", rate=rate, models=models, timeout=timeout)


async def look() -> str:
    """Look something up."""


@tool(approval="required")
async def pay() -> str:
    """Pay."""


def calling(function, name):
    return Agent(ScriptedModel([Call(name), "done"]), tools=[function])


def test_the_wait_for_an_mmc_model_is_within_five_percent_of_erlang_c():
    """At this length the standard error is about 6%. benchmarks/queueing.py runs more seeds."""
    study = one_call(2 * 0.7, latency=Distribution.exponential(1), max_concurrency=2)
    figures = study.run(arrivals=18_000, warm_up=200)["baseline"]
    queue = figures.queue(MODEL)
    assert queue.wait.mean == approx(erlang_wait(2, 0.7), rel=0.05)
    assert (queue.utilisation, queue.load, queue.in_use) == approx((0.7, 0.7, 1.4), rel=0.03)
    assert fmean(figures.trend) == approx(1.4 * figures.time.mean, rel=0.05)  # Little's law.


@pytest.mark.parametrize("servers", [1, 3])
def test_the_waits_are_exactly_those_of_a_first_come_first_served_queue(servers):
    arrivals, services, draws = [], [], random.Random(1)

    async def note(context, request):
        arrivals.append(trio.current_time())

    async def serve(request):
        services.append(draws.expovariate(1))
        await trio.sleep(services[-1])
        return "ok"

    agent = Agent(FunctionModel(serve, max_concurrency=servers), hooks=Hooks(before_model=note))
    figures = WhatIf(agent, "Hello", rate=0.7 * servers).run(arrivals=300, warm_up=30)["baseline"]

    free_at, waits = [0.0] * servers, []
    for came, service in zip(arrivals, services, strict=True):
        waits.append(max(0.0, free_at[0] - came))
        heapq.heapreplace(free_at, came + waits[-1] + service)
    waits, wait = waits[30:330], figures.queue("function").wait
    assert (wait.mean, wait.p95) == approx((fmean(waits), sorted(waits)[284]))
    assert wait.mean > 0.1
    assert figures.time.mean == approx(fmean(waits) + fmean(services[30:330]))


def test_a_tool_with_a_constant_latency_queues_as_pollaczek_and_khinchine_say():
    tools = {"look": ToolProfile(latency=2, max_concurrency=1)}
    study = WhatIf(calling(look, "look"), "Hello", rate=0.2, tools=tools)
    queue = study.run(arrivals=1200)["baseline"].queue("look")
    assert queue.load == approx(0.4)
    assert queue.wait.mean == approx(0.4 * 2 / (2 * (1 - 0.4)), rel=0.15)


def test_people_queue_as_erlang_c_says_and_deny_their_share():
    people = People(count=2, response_time=Distribution.exponential(60), deny_rate=0.25)
    study = WhatIf(calling(pay, "pay"), "Hello", rate=1 / 60, people=people)
    figures = study.run(arrivals=1200)["baseline"]
    queue = figures.queue("people")
    assert queue.wait.mean == approx(60 * erlang_wait(2, 0.5), rel=0.3)
    assert (queue.utilisation, queue.failed) == approx((0.5, 0.25), rel=0.1)
    assert figures.queue("pay").calls_per_run == approx(1 - queue.failed)


def test_cost_is_tokens_times_prices_over_the_whole_tree():
    helper = Agent("anthropic:claude-sonnet-4-5", name="helper")
    lead = Agent(OpenAIChat("big", prices=Prices(input=10, output=30)), tools=[helper.as_tool()])
    models = {
        "openai:big": ModelProfile(
            reply=[Call("helper", task="Go"), "done"], input_tokens=1000, output_tokens=100
        ),
        "anthropic:claude-sonnet-4-5": ModelProfile(
            reply="ok", input_tokens=500, output_tokens=50, prices=Prices(input=1, output=2)
        ),
    }
    cost = WhatIf(lead, "Hello", rate=1, models=models).run(arrivals=5)["baseline"].cost
    assert (cost.mean, cost.p99) == approx([(2 * 13_000 + 600) / 1e6] * 2)


@pytest.mark.parametrize(
    ("latency", "median", "p95"),
    [
        (3, 3, 3),
        (Distribution.uniform(10, 20), 15, 19.5),
        (Distribution.exponential(2), 2 * math.log(2), 2 * math.log(20)),
        (Distribution.lognormal(median=2, p95=6), 2, 6),
        (Distribution.empirical([9, 1, 2, 2, 2]), 2, 9),
    ],
    ids=repr,
)
def test_a_distribution_has_its_percentiles(latency, median, p95):
    time = one_call(latency=latency).run(arrivals=400, warm_up=0)["baseline"].time
    assert (time.p50, time.p95) == approx((median, p95), rel=0.15)


def test_a_run_fails_when_every_retry_does():
    figures = one_call(latency=1, failure_rate=0.6).run(arrivals=500)["baseline"]
    assert figures.success_rate == approx(1 - 0.6**4, abs=0.04)
    assert figures.queue(MODEL).failed == approx(0.6, abs=0.04)
    assert figures.queue(MODEL).calls_per_run == approx((1 - 0.6**4) / 0.4, rel=0.1)
    assert {part.phase for part in figures.critical_path} == {"work", "back-off"}
    assert "failure_rate" in figures.warnings[-1]


def test_a_load_past_capacity_is_told_with_its_cure():
    study = one_call(3, latency=1, max_concurrency=2).versus("near", rate=1.9)
    over, near = study.run(arrivals=200).configurations
    assert (over.is_steady, over.time.margin, near.is_steady) == (False, None, True)
    assert over.trend[-1] > 4 * over.trend[0]
    assert f"model {MODEL} is 150% of capacity. There is no steady state" in over.warnings[0]
    assert "a limit of 4 or more, or a rate below 2 a second" in over.warnings[0]
    assert "95% of capacity. So near the limit" in near.warnings[0]


def test_timeouts_do_not_hide_an_overload():
    figures = one_call(3, latency=1, max_concurrency=2, timeout=5).run(arrivals=200)["baseline"]
    assert figures.queue(MODEL).load == approx(1.5)
    assert figures.time.p99 == approx(5, abs=0.01)
    assert figures.endings["deadline"] == round(200 * (1 - figures.success_rate)) > 50
    assert "Only timeouts" in figures.warnings[0]


def test_an_overload_that_lets_no_call_finish_is_still_one():
    study = one_call(20, latency=1, max_concurrency=1, timeout=1.2)
    figures = study.run(arrivals=100, warm_up=50)["baseline"]
    assert (figures.success_rate, figures.is_steady) == (0, False)


def test_models_of_one_endpoint_share_its_smallest_limit():
    helper = Agent(OpenAIChat("small", max_concurrency=2), name="helper")
    lead = Agent(OpenAIChat("big"), tools=[helper.as_tool()])
    models = {
        "openai:big": ModelProfile(reply=[Call("helper", task="Go"), "done"], latency=1),
        "openai:small": ModelProfile(reply="ok", latency=1),
    }
    study = WhatIf(lead, "Hello", rate=1, models=models)
    study = study.versus("apart", models={"openai:big": ModelProfile(max_concurrency=math.inf)})
    shared, apart = study.run(arrivals=40).configurations
    assert (shared.queue("openai:big").limit, shared.queue("openai:big").load) == (2, approx(1.5))
    assert (apart.queue("openai:big").limit, apart.queue("openai:small").load) == (
        None,
        approx(0.5),
    )


def test_sync_tools_queue_for_threads():
    def block() -> str:
        """Block."""

    tools = {"block": ToolProfile(latency=1)}
    study = WhatIf(calling(block, "block"), "Hello", rate=3, tools=tools, threads=2)
    figures = study.run(arrivals=40)["baseline"]
    assert figures.queue("threads").load == approx(1.5)
    assert figures.time.mean == approx(1 + figures.queue("threads").wait.mean)
