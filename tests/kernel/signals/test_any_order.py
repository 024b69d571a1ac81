"""The loop's safeguards together, under answers and signals in a random order."""

from random import Random

import pytest

from greenroom.kernel import (
    ApprovalRequired,
    ApprovalResult,
    ArchiveResult,
    CancelOperation,
    ConfigureRun,
    ContextSettings,
    EntropyWatch,
    Interrupted,
    MilestoneResult,
    Phase,
    PreemptResult,
    ProviderResult,
    RepeatFuse,
    Reply,
    Rounds,
    RunResult,
    SignalPolicy,
    SpoolResult,
    StopReason,
    SubAgentCompleted,
    Termination,
    TimerFired,
    ToolResult,
)
from support.agents import assert_paired
from support.steered import Steered, call, pace

CALLS = [*map(call, ["look", "look", "pay", "helper"]), *map(pace, ["continue", "sleep", "stop"])]


def a_session(random):
    pick = random.choice
    phase = Phase("a", unlocks=["pay"], attempts=2, when_spent=pick(["rollback", "continue"]))
    run = Steered(
        fuse=RepeatFuse(deny_after=2, terminate_after=3),
        entropy=pick([None, EntropyWatch(threshold=0.2, notify_model=True)]),
        criteria=pick([[], ["right"]]),
        milestones=pick([[], [phase, Phase("b")]]),
        rounds=pick([None, Rounds(most=3, default=pick(["continue", "sleep", "stop"]))]),
        signals=SignalPolicy(queue_max=3),
    )
    return run.send(ConfigureRun(context=ContextSettings(window=pick([2000, 100_000]))))


def an_answer(random, effect):
    id, pick = effect.id, random.choice
    calls = tuple(random.choices(CALLS, k=pick([0, 0, 1, 2])))
    reply = Reply(text="text", calls=calls, stop=pick([StopReason.END] * 3 + [StopReason.LENGTH]))
    result = ToolResult(effect_id=id, text="x" * 900, code=pick([None, None, "user_interrupt"]))
    gated = ApprovalRequired(effect_id=id, arguments_json="{}", expires_in_ms=50)
    child = RunResult(termination=Termination.COMPLETED)
    return {
        "call_provider": ProviderResult(
            effect_id=id, reply=reply, objection=pick([None] * 9 + ["No"])
        ),
        "execute_tool": result if getattr(effect, "approved", False) else pick([result, gated]),
        "request_approval": ApprovalResult(effect_id=id, approved=True),
        "spawn_child": SubAgentCompleted(effect_id=id, result=child),
        "set_timer": TimerFired(effect_id=id),
        "evaluate_milestone": MilestoneResult(effect_id=id, passed=pick([True, False])),
        "spool_large_result": SpoolResult(effect_id=id, spool_ref="there"),
        "archive_page_out": ArchiveResult(effect_id=id, archive_ref="there"),
        "preempt_sub_agents": PreemptResult(effect_id=id),
    }[effect.kind]


def outcomes(random, run):
    work = [each for each in run.kernel.pending.values() if each.kind != "preempt_sub_agents"]
    cut = [Interrupted(effect_id=each.id, started=True, text="so far") for each in work]
    return tuple(
        random.choice([each, an_answer(random, e)]) for each, e in zip(cut, work, strict=True)
    )


def answer_one(random, run):
    effect = random.choice(list(run.kernel.pending.values()))
    if effect.kind == "preempt_sub_agents":
        run.preempted(*outcomes(random, run))
    else:
        run.now_ms = max(run.now_ms, getattr(effect, "at_ms", 0))
        run.send(an_answer(random, effect))
    for asked in run.last.effects:
        if asked.kind == "call_provider":
            assert_paired(asked.messages)
            assert asked.messages[-1].role != "assistant", "a provider would go on with that reply"


@pytest.mark.parametrize("seed", [*range(20), 116, 200])
def test_prompts_stay_valid_and_the_run_ends_once_signals_stop(seed):
    random = Random(seed)
    run, pick = a_session(random), random.choice
    for _ in range(60):
        run.now_ms += pick([0, 10])
        if run.kernel.run_id is None:
            run.start(turns=6)
        elif random.random() < 0.02:
            run.send(CancelOperation(outcomes=outcomes(random, run)))
        elif random.random() < 0.3:
            run.signal(
                urgency=pick(["low", "normal", "high", "critical"]),
                ttl_ms=pick([None, 15]),
                deadline_ms=pick([None, run.now_ms + 15]),
                coalesce_key=pick([None, "k"]),
            )
        else:
            answer_one(random, run)
    for _ in range(300):
        if run.kernel.run_id is not None:
            answer_one(random, run)
    assert (run.kernel.run_id, run.kernel.pending) == (None, {})
    assert_paired(run.kernel.history)
