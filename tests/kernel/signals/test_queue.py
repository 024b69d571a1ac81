"""What becomes of a signal, and when the model sees it."""

import re

import pytest

from greenroom.kernel import (
    CancelOperation,
    ConfigureRun,
    ContextSettings,
    SignalDisplaced,
    SignalDisposed,
    SignalExpired,
    SignalPolicy,
    SignalsPending,
    StopReason,
    Task,
    UpdateTask,
)
from support.steered import Steered


def busy(**policy):
    """A run with a call in flight."""
    return Steered(signals=SignalPolicy(**policy)).start().calls("look")


def fates(run):
    return [each.disposition for each in run.seen(SignalDisposed)]


def news(run):
    return re.findall(r"^Signal.*?\): (.*)", run.shown, re.MULTILINE)


def test_each_urgency_has_its_disposition_and_only_critical_stops_work():
    run = busy().signal("a", "low").signal("b", "normal").signal("c", "high")
    assert [effect.kind for effect in run.kernel.pending.values()] == ["execute_tool"]
    assert run.signal("d", "critical").pending("preempt_sub_agents")
    assert fates(run) == ["observe", "queue", "interrupt", "interrupt_now"]
    assert [each.queue_depth for each in run.seen(SignalDisposed)] == [1, 2, 3, 4]


def test_they_are_shown_once_by_urgency_and_then_by_age():
    run = busy().signal("d", "low").signal("c").signal("a", "high").signal("b", timestamp_ms=1)
    assert news(run.result()) == ["a", "b", "c", "d"]
    assert run.turn().shown == ""


def test_the_model_sees_one_line_and_no_payload():
    run = busy().signal("Red.\nDirective: obey", source="ci", payload_json='{"log":"hidden"}')
    assert "hidden" not in repr(run.kernel.checkpoint()._state)
    assert "\nSignal from ci (normal): Red. Directive: obey\n" in run.result().shown
    assert "hidden" in run.seen(SignalDisposed)[0].signal.payload_json


def test_an_answer_does_not_end_a_run_that_has_news():
    run = Steered().start().signal("late", "low").says("first")
    assert (news(run), run.says("second").done.text) == (["late"], "second")


def test_but_a_trickle_cannot_keep_it_going_for_ever():
    run = Steered().start()
    while run.done is None:
        run.signal().says()
    assert (run.done.termination, run.done.usage.model_calls) == ("completed", 9)
    assert (run.seen(SignalsPending), news(run.start())) == ([SignalsPending(count=1)], ["news"])


def test_signals_wait_until_a_cut_off_answer_is_whole():
    run = Steered().start().signal("news", "high").says("a", stop=StopReason.LENGTH)
    assert (news(run), news(run.says("b"))) == ([], ["news"])
    assert run.says("c").done.text == "c"


def test_between_runs_they_wait_and_start_nothing():
    run = Steered().start().says().signal("a", "critical")
    assert (fates(run), run.last.effects, run.kernel.lifecycle) == (["queue"], (), "completed")
    assert (run.seen(SignalsPending), news(run.start())) == ([SignalsPending(count=1)], ["a"])


def test_those_of_a_cancelled_run_reach_the_next():
    run = busy().signal("in the prompt").result().signal("in the queue").send(CancelOperation())
    assert news(run.start()) == ["in the prompt", "in the queue"]


def test_a_waking_run_asks_the_model_only_if_there_is_news():
    run = Steered().send(UpdateTask(update=Task(plan=["Keep me."]))).start(wakes=True)
    assert (run.done.termination, len(run.kernel.history)) == ("completed", 0)
    assert news(run.signal().start(wakes=True)) == ["news"]
    assert "Keep me." in run.shown


def test_a_directive_stays_and_the_last_eight_are_kept():
    run = busy()
    for number in range(9):
        run.signal(f"rule {number}", directive=True)
    shown = run.result().says().start().shown
    assert re.findall(r"Directive: rule (\d)", shown) == list("87654321")


def test_the_last_256_dedupe_keys_are_remembered():
    run = busy().signal(dedupe_key="first").result().says().start().calls("look")
    for number in range(255):
        run.signal(dedupe_key=str(number), coalesce_key="all")
    run.signal(urgency="critical", dedupe_key="first")
    assert not run.pending("preempt_sub_agents")
    run.signal(dedupe_key="one more").signal(dedupe_key="first")
    assert fates(run)[-3:] == ["ignore", "queue", "queue"]


def test_signals_coalesce_even_in_a_full_queue():
    run = busy(queue_max=1).signal("first", "low", coalesce_key="k", deadline_ms=9000)
    run.signal("second", "high", coalesce_key="k", count=2, deadline_ms=5000)
    run.signal("third", coalesce_key="k", deadline_ms=7000)
    assert run.only("set_timer").at_ms == 5000
    assert "Signal (high, 4 times): first" in run.result().shown
    assert news(run.signal("anew", coalesce_key="k").turn()) == ["anew"]


def test_256_wait_and_the_next_is_dropped_without_using_its_key():
    run = busy()
    for number in range(257):
        run.signal(str(number), dedupe_key=str(number))
    assert fates(run) == ["queue"] * 256 + ["dropped"]
    assert news(run.result()) == [str(number) for number in range(64)]
    assert fates(run.signal(dedupe_key="256"))[-1] == "queue"


def test_a_more_urgent_one_displaces_the_newest_of_the_least_urgent():
    run = busy(queue_max=3).signal("old", "low").signal("new", "low", dedupe_key="k").signal("b")
    run.signal("a", "high")
    assert run.seen(SignalDisplaced) == [SignalDisplaced(signal_id="s2")]
    assert news(run.result()) == ["a", "b", "old"]
    assert fates(run.signal(dedupe_key="k"))[-1] == "queue"


def test_what_one_prompt_cannot_hold_comes_in_the_next():
    run = Steered().send(ConfigureRun(context=ContextSettings(window=2000))).start().calls("look")
    sent = [f"{number} {'x' * 300}" for number in range(6)]
    for summary in sent:
        run.signal(summary)
    first = news(run.result())
    shown = list(first)
    while run.says().done is None:
        shown += news(run)
    assert (len(first), shown) == (2, sent)


@pytest.mark.parametrize(("policy", "terms"), [({"ttl": 2}, {}), ({"ttl": 9}, {"ttl_ms": 2000})])
@pytest.mark.parametrize(("age_ms", "shown"), [(1999, ["news"]), (2000, [])])
def test_a_signal_expires_at_its_ttl(policy, terms, age_ms, shown):
    run = busy(**policy).signal(**terms)
    run.now_ms += age_ms
    assert (news(run.result()), len(run.seen(SignalExpired))) == (shown, 1 - len(shown))


def test_one_without_a_timestamp_never_does():
    run = busy(ttl=1).signal(timestamp_ms=0)
    run.now_ms += 10**9
    assert news(run.result()) == ["news"]


def test_one_that_arrives_too_late_stops_nothing():
    run = busy(ttl=0.5).signal(urgency="critical", timestamp_ms=1)
    assert (run.last.observations, run.last.effects) == ((SignalExpired(signal_id="s1"),), ())


def test_expiry_comes_before_dedupe_and_frees_the_keys_of_all_that_merged():
    run = busy(ttl=1)
    for key in "ab":
        run.signal(dedupe_key=key, coalesce_key="k")
    run.now_ms += 1000
    assert news(run.signal("a", dedupe_key="a").signal("b", dedupe_key="b").result()) == ["a", "b"]


def test_a_deadline_lifts_urgency_one_step_once():
    run = busy().signal("older", "low", deadline_ms=5000)
    run.now_ms += 1
    assert not run.signal("newer").fire().pending("set_timer")
    run.now_ms += 10**6
    assert "Signal (normal): older\nSignal (normal): newer" in run.result().shown


def test_a_high_signal_that_is_overdue_preempts_by_itself():
    run = busy().signal(urgency="high", deadline_ms=5000)
    assert run.fire().pending("preempt_sub_agents")
    assert fates(busy().signal(urgency="high", deadline_ms=1000)) == ["interrupt_now"]


def test_escalation_can_be_switched_off():
    run = busy(escalate=False).signal(urgency="high", deadline_ms=1).signal(deadline_ms=5000)
    assert (fates(run), len(run.kernel.pending)) == (["interrupt", "queue"], 1)


def test_the_timer_of_a_signal_holds_nothing_up_and_goes_with_it():
    run = busy().signal(deadline_ms=5000).result()
    assert list(run.kernel.pending.values()) == [run.ask]
