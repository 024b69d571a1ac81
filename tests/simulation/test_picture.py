import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import trio
from hypothesis import given

from greenroom import Agent, tool
from greenroom.simulation import (
    Call,
    Faults,
    ScriptedModel,
    SimulationFailure,
    cancel_everywhere,
    crash_everywhere,
    simulate,
)
from greenroom.simulation._picture import timeline_of
from greenroom.simulation.strategies import agent_trees, seeds
from support.agents import scripted

TELLER = Path(__file__).parents[2] / "examples" / "teller.py"


async def nap(seconds: int) -> str:
    await trio.sleep(seconds)
    return "rested"


@tool(approval="required")
async def pay() -> str:
    return "paid"


def worker(name, *calls, tools=(nap, pay)):
    return Agent(ScriptedModel([list(calls), "done"]), name=name, tools=list(tools))


def boss(name, *children):
    calls = (Call(child.name, task="Go") for child in children)
    return worker(name, *calls, tools=[child.as_tool() for child in children])


def family():
    slow, quick = worker("slow", Call("nap", seconds=60)), worker("quick", Call("nap", seconds=1))
    return boss("root", boss("middle", slow), quick)


def lanes_of(trace):
    return {lane.title: lane for lane in timeline_of(trace).lanes}


def spans(lane, kind):
    return [span for span in lane.spans if span.kind == kind]


def cancels(lanes):
    return {
        title: [mark.kind for run in spans(lane, "run") for mark in run.cancels]
        for title, lane in lanes.items()
    }


def test_a_lane_for_each_session_with_its_parent():
    async def scenario(runtime):
        await runtime.session(family(), id="top").run("Hello")

    lanes = lanes_of(simulate(scenario, seed=0))
    assert {title: lane.parent for title, lane in lanes.items()} == {
        "root": None,
        "middle": "top",
        "quick": "top",
        "slow": lanes["middle"].id,
    }
    [call] = spans(lanes["slow"], "tool")
    assert (call.label, call.status, call.end.seconds - call.start.seconds) == ("nap", "ok", 60)
    assert dict(call.details).items() >= {("Arguments", '{"seconds": 60}'), ("Result", '"rested"')}


def test_a_cancel_reaches_live_descendants_only():
    async def scenario(runtime):
        run = await runtime.session(family()).start("Hello")
        await trio.sleep(5)
        await run.cancel()

    lanes = lanes_of(simulate(scenario, seed=0))
    expected = {"root": ["cancel"], "middle": ["spread"], "slow": ["spread"], "quick": []}
    assert cancels(lanes) == expected
    root, middle, slow = (spans(lanes[n], "run")[0].cancels[0] for n in ("root", "middle", "slow"))
    assert root.at < middle.at < slow.at < spans(lanes["slow"], "tool")[0].end


def test_cancelling_a_child_leaves_its_parent_unmarked():
    async def scenario(runtime):
        run = await runtime.session(family()).start("Hello")
        await trio.sleep(5)
        await run.children[0].cancel()
        await run.wait()

    expected = {"root": [], "middle": ["cancel"], "slow": ["spread"], "quick": []}
    assert cancels(lanes_of(simulate(scenario, seed=0))) == expected


def test_a_cancel_that_nobody_requested_is_drawn_where_it_first_shows():
    async def scenario(runtime):
        await runtime.session(family()).run("Hello", timeout=5)

    lanes = lanes_of(simulate(scenario, seed=0))
    [cancel] = spans(lanes["root"], "run")[0].cancels
    assert cancel.at.seconds == 5
    assert cancel.at < spans(lanes["slow"], "tool")[0].end
    assert "no request" in dict(cancel.details)["Cause"]
    assert cancels(lanes)["slow"] == ["spread"]


def test_a_denied_approval_lasts_until_the_answer():
    async def deny(request):
        await trio.sleep(3600)
        return False

    async def scenario(runtime):
        await runtime.session(worker("clerk", Call("pay"))).run("Pay")

    [wait] = spans(lanes_of(simulate(scenario, seed=0, approve=deny))["clerk"], "approval")
    assert (wait.status, wait.ending, wait.end.seconds) == ("failed", "denied", 3600)


def test_work_in_progress_at_a_failure_is_unfinished():
    async def scenario(runtime):
        await runtime.session(worker("sleeper", Call("nap", seconds=60))).start("Rest")
        await trio.sleep(1)
        raise ValueError

    with pytest.raises(SimulationFailure) as caught:
        simulate(scenario, seed=0)
    statuses = {span.kind: span.status for span in lanes_of(caught.value.trace)["sleeper"].spans}
    assert statuses == {"run": "open", "model": "ok", "tool": "open"}


def test_a_crash_freezes_the_call_and_the_run_goes_on():
    [failure] = crash_everywhere(runpy.run_path(TELLER)["scenario"], check=False).failures
    lanes = lanes_of(failure.trace)
    crash, resumed = lanes["runtime"].marks
    [call], [run] = spans(lanes["teller"], "tool"), spans(lanes["teller"], "run")
    assert (crash.kind, resumed.kind) == ("crash", "resume")
    assert (call.status, call.end) == ("frozen", crash.at)
    assert run.status == "ok"
    assert resumed.at < run.end


@given(agent_trees(), seeds())
def test_every_start_and_every_fault_of_any_trace_is_drawn_once(agent, seed):
    async def scenario(runtime):
        await runtime.session(agent).run("Go")

    trace = simulate(scenario, seed=seed, faults=Faults.typical(), approve=lambda request: True)
    lanes = timeline_of(trace).lanes
    drawn = [span for lane in lanes for span in lane.spans]
    marks = [mark for lane in lanes for mark in lane.marks]
    marks += [mark for span in drawn for mark in span.cancels]

    events = Counter(event.kind for event in trace.events)
    assert Counter(span.kind for span in drawn) == Counter(
        run=events["run_submitted"],
        model=events["model_started"],
        tool=events["tool_started"],
        approval=events["approval_requested"],
    )
    replays = (dict(mark.details).get("Replay with") for mark in marks)
    assert Counter(filter(None, replays)) == Counter(trace.faults)
    assert all(span.start < span.end and span.status != "open" for span in drawn)
    assert trace.to_html().count('class="item ') == len(drawn) + len(marks)


def test_the_same_seed_writes_the_same_page(tmp_path):
    async def scenario(runtime):
        await runtime.session(family()).run("Grüße, 世界")

    simulate(scenario, seed=3).write_html(str(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page == simulate(scenario, seed=3).to_html()
    assert "Grüße, 世界" in page


def test_a_failure_without_a_trace_still_has_a_page(tmp_path):
    async def idle(runtime):
        pass

    [failure] = cancel_everywhere(idle, check=False).failures
    failure.write_html(tmp_path / "page.html")
    assert "Nothing was tried" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_teller_example_tells_its_story_and_writes_nothing(tmp_path):
    output = subprocess.check_output([sys.executable, TELLER], cwd=tmp_path, text=True)
    assert "the bank holds 90" in output
    verdicts = [line.rpartition(": ")[2] for line in output.splitlines() if "tried" in line]
    assert verdicts == ["1 failed", "0 failed", "1 failed"]
    assert list(tmp_path.iterdir()) == []


def test_a_signal_a_compaction_and_a_handoff_are_drawn_and_told():
    async def scenario(runtime):
        script = ["One.", "Two.", "Three.", Call("transfer_to_till")]
        till = scripted("Paid.", name="till")
        session = runtime.session(Agent(ScriptedModel(script), handoffs=[till]))
        for _ in range(3):
            await session.run("Go on. " * 50)
        await session.compact()
        await session.signal("Closing\x1b[2J soon.", urgency="high")
        assert (await session.run("Pay.")).output == "Not paid."

    with pytest.raises(SimulationFailure) as caught:
        simulate(scenario)
    [lane] = timeline_of(caught.value.trace).lanes
    assert [mark.label for mark in lane.marks] == ["signal", "compaction", "handoff"]
    told = [line.partition("in run_4, ")[2] for line in caught.value.message.splitlines()[1:4]]
    assert told[0].startswith("signal: high (queue): Closing") and "\x1b" not in told[0]
    assert told[1].startswith("compaction: auto_compact, from") and told[2] == "handoff: to till"
