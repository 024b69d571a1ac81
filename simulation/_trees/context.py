"""Features that bear on what a prompt holds."""

import trio

from greenroom.effects._memory.option import Memory
from greenroom.effects._tools.context import Context
from greenroom.kernel import MemoryPolicy
from greenroom.simulation._models import Call, Item, ScriptedModel
from greenroom.simulation._trees.sketch import Sketch
from greenroom.simulation._trees.stock import wordy


def small_window(sketch: Sketch) -> None:
    """Results that are spooled, and enough of them to be compacted."""
    sketch.context.update(
        window=sketch.pick(1200, 800, 2000),
        spool_bytes=sketch.pick(1500, 51_200),
        preview_bytes=200,
        recent_turns=sketch.pick(1, 2),
        idle_minutes=sketch.pick(60, 0.05),
    )
    if sketch.pick(False, False, True):  # The milder tiers get their turn more often.
        sketch.context.update(thresholds=(0.3, 0.5, 0.9, 0.95, 0.98), target=0.2, warm_calls=0)
        sketch.context.update(window=3000, spool_bytes=3000, recent_turns=1)
    sketch.add(wordy, Call("wordy", n=20), Call("wordy", n=300))
    # The first result of a session is its third message.
    reading = Call("read_result", call_id=f"call_{sketch.pick(2, 3, 4)}", offset=sketch.pick(0, 21))
    sketch.passages.append([Call("wordy", n=300), reading])
    for _ in range(2):
        lengths = [sketch.pick(10, 25, 45, 80) for _ in range(4)]
        flood: list[Item] = [["Reading on. " * n, Call("wordy", n=n)] for n in lengths]
        sketch.passages.append(flood)


def summarizer(sketch: Sketch) -> None:
    """A model that sums up what leaves the prompt."""
    small_window(sketch)
    summary = sketch.pick("It read a lot.", "It read on. " * 200, "")
    sketch.context["summarizer"] = ScriptedModel([summary], latency=sketch.pick(0, 2))


def knowledge(sketch: Sketch) -> None:
    """A source to search."""
    sketch.context["search"] = _search
    sketch.passages.append([Call("knowledge", query="tea", top_k=sketch.pick(1, 5))])


async def _search(context: Context[None], query: str, top_k: int) -> list[str]:
    await trio.sleep(1)
    return [f"Passage {number} is about {query}." for number in range(top_k)]


def plan(sketch: Sketch) -> None:
    """The tool for its plan."""
    sketch.loop["plan"] = True
    sketch.calls.append(Call("update_plan", current_step=2, progress="Halfway."))
    sketch.passages.append([Call("update_plan", plan=["Look.", "Act."], current_step=1)])


def memory(sketch: Sketch) -> None:
    """One that all the agents of a tenant share."""
    policy = MemoryPolicy(promote_after=sketch.pick(1, 2), writes=sketch.pick(None, None, 0, 1))
    sketch.options["memory"] = Memory(recall=sketch.pick(True, False), policy=policy)
    fact = {"content": "Go and do your part with tea.", "description": "How to go on."}
    calls = [Call("remember", name=sketch.pick("tea", "part"), **fact), Call("memory", query="tea")]
    sketch.calls += calls
    sketch.passages.append(list(calls))
