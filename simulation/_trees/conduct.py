"""Features of the loop."""

from functools import partial

import trio

from greenroom.actors._agents.loop import Milestone
from greenroom.effects._tools.context import Context
from greenroom.kernel import EntropyWatch, RepeatFuse, Reply, Rounds, SignalPolicy, StopReason
from greenroom.simulation._models import Call, ScriptedModel
from greenroom.simulation._trees.sketch import Sketch
from greenroom.simulation._trees.stock import interrupted


def criteria(sketch: Sketch) -> None:
    """A check of its work before it may finish."""
    sketch.loop.update(criteria=["It is all done."], criteria_gate=sketch.pick(True, True, False))


def cut_offs(sketch: Sketch) -> None:
    """Replies that run into their length limit."""
    sketch.loop["cut_off_retries"] = sketch.pick(3, 1, 0)
    sketch.passages.append([Reply(text="And then ", stop=StopReason.LENGTH)] * sketch.pick(1, 2))


def interrupts(sketch: Sketch) -> None:
    """Turns that are rolled back, alone or beside other calls."""
    call = Call("interrupted", n=sketch.pick(0, 1))
    sketch.add(interrupted, call)
    sketch.passages.append([[sketch.pick(*sketch.calls), call]] * sketch.pick(1, 1, 4))


def rounds(sketch: Sketch) -> None:
    """Rounds, with sleeps between them."""
    sketch.loop["rounds"] = Rounds(
        most=sketch.pick(2, 3, 1), max_sleep=5, default=sketch.pick("stop", "continue", "sleep")
    )
    pace = Call("pace", next=sketch.pick("sleep", "continue", "stop"), reason="So.", delay_ms=3000)
    sketch.calls.append(pace)
    sketch.passages.append([pace, "That was a round."])


def fuse(sketch: Sketch) -> None:
    """A short fuse, and a model that repeats itself."""
    sketch.loop["fuse"] = RepeatFuse(deny_after=2, terminate_after=sketch.pick(3, 0))
    sketch.passages.append([sketch.pick(*sketch.calls)] * sketch.pick(2, 3))


def entropy(sketch: Sketch) -> None:
    """A watch that is quick to alert."""
    sketch.loop["entropy"] = EntropyWatch(
        threshold=sketch.pick(0.1, 0.3), cooldown_turns=1, notify_model=sketch.pick(True, False)
    )
    sketch.passages.append([Call("no_such_tool")] * 2)


def signal_policy(sketch: Sketch) -> None:
    """A queue that fills, and signals that grow old."""
    sketch.loop["signals"] = SignalPolicy(
        queue_max=sketch.pick(1, 2), ttl=sketch.pick(None, 1), escalate=sketch.pick(True, False)
    )


def milestones(sketch: Sketch) -> None:
    """Stages that a function or a model judges, which hold tools back."""
    sketch.loop["milestones"] = [_milestone(sketch, name) for name in sketch.pick("a", "ab")]
    sketch.passages.append(["Judge me."])


def _milestone(sketch: Sketch, name: str) -> Milestone:
    if sketch.pick(True, False):
        check, judge = partial(_check, sketch.pick("", "all", "Still", None)), None
    else:
        verdict = sketch.pick("PASS", "PASS", "FAIL: not yet.", "Who knows?")
        check, judge = None, ScriptedModel([verdict], latency=sketch.pick(0, 2))
    return Milestone(
        name,
        check=check,
        judge=judge,
        unlocks=sketch.some(list(sketch.tools), 2),
        attempts=sketch.pick(1, 2, None),
        when_spent=sketch.pick("terminate", "rollback", "continue"),
    )


async def _check(wanted: str | None, context: Context[None], answer: str) -> bool | str:
    await trio.sleep(1)
    if wanted is None:
        raise RuntimeError("The check is out of order.")
    return wanted in answer or f"Say {wanted}."
