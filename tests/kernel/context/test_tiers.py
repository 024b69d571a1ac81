"""When each tier runs, and what it leaves."""

import json
from itertools import pairwise

import pytest

from greenroom.kernel import (
    Attachments,
    Compressed,
    ContextSettings,
    DeliverSignal,
    ForceCompact,
    Image,
    Message,
    PreloadHistory,
    Signal,
    Task,
    Tier,
    ToolCall,
    UpdateTask,
)
from greenroom.kernel._context import shortening
from greenroom.kernel._context.settings import tier_for
from greenroom.kernel._context.units import units_of
from greenroom.kernel._values.history import Entry
from greenroom.kernel._values.messages import estimate_tokens
from support.windows import Talk, filler, size_of, stable

POINTER = '[Cut short. read_result(call_id="call_7") reads it all.]'
MINUTE = 60_000


def result(text):
    return Entry(7, Message("tool", text, call_id="call_7"))


def chat(*tokens):
    roles = ("user", "assistant")
    return PreloadHistory(
        messages=tuple(Message(roles[at % 2], filler(size)) for at, size in enumerate(tokens))
    )


def test_the_defaults():
    assert ContextSettings() == ContextSettings(
        thresholds=(0.70, 0.80, 0.90, 0.95, 0.98),
        target=0.65,
        carryover=0.05,
        recent_turns=2,
        collapse_narration=True,
        idle_minutes=60,
        knowledge_share=0.25,
        spool_bytes=51_200,
        preview_bytes=2048,
        overflow_retries=2,
        warm_calls=16,
    )
    assert ContextSettings().budget == 128_000
    assert ContextSettings(window=1000, reserve=300).budget == 700


@pytest.mark.parametrize(
    "bad",
    [
        {"window": 255},
        {"window": 1000, "reserve": 1000},
        {"reserve": 128_000},
        {"thresholds": (0.7, 0.7, 0.9, 0.95, 0.98)},
        {"thresholds": (0.7, 0.8, 0.9, 0.95, 1.01)},
        {"thresholds": (0.7, 0.8)},
        {"target": 0.7},
        {"carryover": 1.1},
        {"recent_turns": 0},
        {"knowledge_share": 2},
        {"preview_bytes": 51_201},
        {"overflow_retries": 17},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=list(bad)[-1]):
        ContextSettings(**bad)


def test_a_tier_needs_a_pressure_strictly_above_its_threshold():
    settings = ContextSettings()
    assert [tier_for(at, settings) for at in settings.thresholds] == [None, *list(Tier)[:-1]]
    assert [tier_for(at + 1e-6, settings) for at in settings.thresholds] == list(Tier)


def test_an_estimate_counts_text_arguments_and_images():
    picture = Image.from_bytes(b"\x89PNG\r\n\x1a\n and so on")
    call = ToolCall(name="look", arguments_json="a" * 36)
    messages = [
        Message("user", ""),
        Message("user", "a" * 43),
        Message("assistant", "a" * 40, calls=(call,)),
        Message("user", "a" * 40, images=(picture, picture)),
        Message("tool", "a" * 40, tokens=33),
    ]
    assert list(map(estimate_tokens, messages)) == [1, 10, 20, 2010, 33]


def test_a_unit_is_a_question_a_reply_its_results_and_a_plain_answer():
    made = {
        "u": Message("user"),
        "c": Message("assistant", calls=(ToolCall(name="look"),)),
        "t": Message("tool"),
        "a": Message("assistant"),
    }
    letters = "ucttctauauuct"
    units = units_of([Entry(at, made[each]) for at, each in enumerate(letters)], 10)
    spelt = ["".join(letters[entry.position] for entry in unit) for unit in units]
    assert spelt == ["uctt", "cta", "ua", "u", "u", "ct"]


def test_below_the_first_threshold_a_prompt_is_its_instructions_and_its_messages():
    talk = Talk(instructions="Be brief.").start()
    for _ in range(6):
        talk.turn(1100, says="Some narration that has more than forty characters.")
    assert list(talk.prompt.messages) == list(talk.stored.values())
    assert (talk.prompt.instructions, len(talk.prompt.tools)) == ("Be brief.", 1)


def test_snip_keeps_equal_ends_of_plain_text_and_spares_the_opening_and_the_newest():
    talk = Talk(warm_calls=0)
    talk.send(chat(600, 600, 4000, 500, 700, 700))
    talk.start()
    [compressed] = talk.seen(Compressed)
    assert (compressed.action, compressed.invalidates_prefix_at) == (Tier.SNIP, 2)
    head, pointer, tail = talk.prompt.messages[2].text.split("\n")
    assert (head, tail, pointer) == (filler(250), filler(250), POINTER.replace("7", "2"))
    changed = [at for at, each in enumerate(talk.prompt.messages) if each != talk.stored[at]]
    assert changed == [2]
    assert talk.prompt.tools[-1].name == "read_result"


def test_snip_spares_no_opening_of_a_few_messages_and_keeps_at_least_fifty_tokens():
    talk = Talk(500, warm_calls=0)
    talk.send(chat(330, 10, 10, 10))
    talk.start()
    assert talk.prompt.messages[0].text.split("\n")[::2] == [filler(25), filler(25)]


@pytest.mark.parametrize(
    ("tokens", "head", "tail"), [(300, 150, 50), (2000, 150, 50), (2001, 30, 10)]
)
def test_micro_keeps_the_ends_of_a_result(tokens, head, tail):
    shown = shortening.excerpted(result(filler(tokens))).message.text
    assert shown == f"{filler(head)}\n{POINTER}\n{filler(tail)}"


def test_micro_leaves_a_small_result_and_outlines_large_json():
    small = result(filler(199))
    assert shortening.excerpted(small) is small
    large = result(json.dumps({"rows": [{"id": 1}] * 2000, "next": None}))
    outline = "JSON: {rows: [2000 of {…}], next: None}"
    assert shortening.excerpted(large).message.text == f"{outline}\n{POINTER}"


def test_micro_runs_above_80_percent_and_spares_what_is_preserved_protected_or_recent():
    talk = Talk(warm_calls=0).start()
    talk.send(UpdateTask(update=Task(preserved_refs=["call_4"])))
    talk.turn(900)
    talk.turn(900)
    talk.turn(900, attachments=Attachments(protected=True))
    compressed = talk.turns_until(Compressed, 900)
    assert (compressed.action, compressed.archived) == (Tier.MICRO, 0)
    assert 8000 < compressed.tokens_before <= 9000
    whole = [text == filler(900) for text in talk.results()]
    assert whole == [False, True, True, False, False, False, False, True, True]


@pytest.mark.parametrize(
    ("minutes", "setting", "is_cut"), [(59, 60, False), (60, 60, True), (999, None, False)]
)
def test_micro_also_runs_once_the_cache_has_gone_cold(minutes, setting, is_cut):
    talk = Talk(idle_minutes=setting).start()
    for _ in range(3):
        talk.turn(500)
    talk.answer()
    talk.now_ms += minutes * MINUTE
    talk.start("More.")
    assert [text != filler(500) for text in talk.results()] == [is_cut, is_cut, False]


def test_collapse_archives_whole_units_down_to_the_target():
    talk = Talk(warm_calls=0).start()
    compressed = talk.turns_until(Compressed, 150)
    assert compressed.action is Tier.COLLAPSE
    assert 9000 < compressed.tokens_before < 9200
    assert 5000 < size_of(talk.prompt) <= 6500
    assert compressed.archived == len(talk.archived) == len(talk.stored) - len(stable(talk.prompt))
    frozen = len(stable(talk.prompt))
    talk.turn(1)
    assert talk.prompt.frozen_prefix_len == frozen


def test_a_pressure_that_leaps_archives_no_more_than_it_must():
    talk = Talk(warm_calls=0).start()
    for _ in range(58):
        talk.turn(150)
    talk.turn(1200)
    [compressed] = talk.seen(Compressed)
    assert compressed.tokens_before > 9800
    assert 5000 < size_of(talk.prompt) <= 6500


@pytest.mark.parametrize("collapses", [True, False])
def test_collapse_leaves_out_old_narration_from_forty_characters(collapses):
    talk = Talk(warm_calls=0, collapse_narration=collapses).start("Find the zebra.")
    talk.turn("zebra", says="n" * 39)
    talk.turn("zebra", says="n" * 40)
    talk.turns_until(Compressed, 150, says="n" * 40)
    said = [message.text for message in talk.prompt.messages if message.calls]
    assert said[:2] == ["n" * 39, "[Narration left out.]" if collapses else "n" * 40]
    assert said[-2:] == ["n" * 40] * 2


def test_if_archiving_is_not_enough_all_but_five_results_shrink_to_160_bytes():
    talk = Talk(recent_turns=100).start()
    talk.turns_until(Compressed, 400)
    *older, a, b, c, d, e = talk.results()
    assert {a, b, c, d, e} == {filler(400)}
    assert {text.split("\n")[0] for text in older} == {filler(40)}
    assert all("read_result" in text for text in older)
    assert not talk.archived


def test_auto_keeps_only_the_task_what_is_pinned_and_the_last_two_units():
    talk = Talk().start()
    talk.send(UpdateTask(update=Task(preserved_refs=["call_4"])))
    talk.turn("one")
    talk.turn("two")
    talk.turn("three", attachments=Attachments(protected=True))
    talk.turn("error: retry, we are blocked")
    talk.turn("five")
    talk.send(ForceCompact())
    assert not talk.seen(Compressed)
    talk.turn("six")
    assert talk.seen(Compressed)[0].action is Tier.AUTO
    assert talk.results() == ["two", "three", "five", "six"]
    assert talk.prompt.messages[0].text == "Do the task."


@pytest.mark.parametrize(("carryover", "replies"), [(0.05, 4), (0, 1)])
def test_renewal_keeps_a_tail_within_the_carryover_and_clears_the_scratchpad(carryover, replies):
    talk = Talk(recent_turns=1000, carryover=carryover, thresholds=(0.7, 0.8, 0.978, 0.979, 0.98))
    talk.start()
    talk.send(UpdateTask(update=Task(scratchpad="jotted", progress="half")))
    compressed = talk.turns_until(Compressed, 1, arguments=json.dumps({"a": filler(110)}))
    assert compressed.action is Tier.RENEWAL
    assert len(talk.results()) == replies
    assert len(talk.archived) == len(talk.stored) - 1 - 2 * replies
    assert "half" in talk.prompt.state_turn and "jotted" not in talk.prompt.state_turn


def test_renewal_carries_at_least_100_tokens_over_and_forgets_dedupe_keys():
    talk = Talk(1000, recent_turns=1000, carryover=0).start()

    def is_shown(id):
        talk.send(DeliverSignal(signal=Signal(id=id, summary="The bell rang.", dedupe_key="bell")))
        talk.turn(1)
        return "The bell rang." in talk.prompt.state_turn

    assert [is_shown("first"), is_shown("second")] == [True, False]
    assert talk.turns_until(Compressed, 19).action is Tier.RENEWAL
    assert len(talk.results()) == 5
    assert is_shown("third")


def test_a_call_too_long_for_the_window_is_still_seen_to_have_run():
    talk = Talk(2000).start()
    talk.turn("first")
    talk.turn("written", arguments=json.dumps({"path": "a.txt", "text": filler(5000)}))
    assert talk.results() == ["first", "written"]
    assert "a.txt" in stable(talk.prompt)[-2].calls[0].arguments["cut_short_for_room"]


def test_a_vast_message_is_cut_before_it_pushes_the_others_out():
    talk = Talk()
    talk.send(chat(*[10] * 40, 1_000_000, 10))
    talk.start()
    assert len(talk.prompt.messages) == 43
    assert "call_40" in talk.prompt.messages[40].text


@pytest.mark.parametrize("tokens", [50, 150, 400])
def test_each_compaction_lasts_for_the_warm_calls(tokens):
    talk, cold = Talk().start(), []
    for number in range(400):
        before = stable(talk.prompt)
        talk.turn(tokens)
        if stable(talk.prompt)[: len(before)] != before:
            cold.append(number)
    assert len(cold) == len(talk.seen(Compressed)) > 1
    assert min(later - earlier for earlier, later in pairwise(cold)) >= 16
