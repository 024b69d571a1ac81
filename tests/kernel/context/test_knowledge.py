"""Instructions, knowledge and the state turn."""

import pytest

from greenroom.kernel import (
    AddKnowledge,
    AddSystemMessage,
    ForceCompact,
    Knowledge,
    KnowledgeBudgetExceeded,
    KnowledgeSwept,
    PageIn,
    RemoveKnowledge,
    Task,
    UpdateTask,
)
from greenroom.kernel._context.knowledge import Known, score
from greenroom.kernel._context.words import terms_of
from support.windows import Talk, filler, size_of


def knowing(*entries, **options):
    talk = Talk(**options)
    talk.send(PageIn(entries=entries))
    return talk.start()


def cross_a_boundary(talk):
    talk.send(ForceCompact())
    talk.turn("")


def test_a_prompt_runs_from_what_is_stable_to_what_is_not():
    talk = knowing(Knowledge("Tea is hot.", key="tea"), instructions="Be brief.")
    talk.send(AddSystemMessage(content="Be kind."))
    talk.send(AddKnowledge(entry=Knowledge("Ice is cold.")))
    talk.send(UpdateTask(update=Task(progress="half")))
    talk.turn("found")
    assert talk.prompt.instructions == "Be brief.\n\nBe kind.\n\n[tea]\nTea is hot.\n\nIce is cold."
    last = talk.prompt.messages[-1]
    assert (last.role, last.code, last.text) == ("user", "state", talk.prompt.state_turn)
    assert last not in talk.stored.values()


def test_replacement_and_removal_wait_for_a_boundary_and_are_told_meanwhile():
    talk = knowing(Knowledge("hot", key="tea"), Knowledge("cold", key="ice"))
    before = talk.prompt.instructions
    talk.send(AddKnowledge(entry=Knowledge("tepid", key="tea")))
    talk.send(RemoveKnowledge(key="ice"))
    talk.turn("")
    assert talk.prompt.instructions == before
    assert "Now reads: [tea]\ntepid\nNo longer holds: [ice]" in talk.prompt.state_turn
    cross_a_boundary(talk)
    assert (talk.prompt.instructions, talk.prompt.state_turn) == ("[tea]\ntepid", "")
    assert talk.seen(KnowledgeSwept) == [KnowledgeSwept(removed=("ice",))]


def test_a_change_too_long_to_tell_does_not_wait():
    talk = knowing(Knowledge("hot", key="tea"))
    talk.send(AddKnowledge(entry=Knowledge(filler(600), key="tea")))
    talk.turn("")
    assert (talk.prompt.instructions, talk.prompt.state_turn) == (f"[tea]\n{filler(600)}", "")


def test_over_a_quarter_of_the_window_the_oldest_go_but_not_the_pinned_or_a_skills():
    text = filler(600)
    keys = ["skill:a", "old", "mid", "new"]
    talk = knowing(Knowledge(text, key="pin", pinned=True), *(Knowledge(text, key=k) for k in keys))
    talk.turn("")
    assert talk.seen(KnowledgeBudgetExceeded) == [KnowledgeBudgetExceeded(tokens=3000, budget=2500)]
    assert "[old]" in talk.prompt.instructions
    cross_a_boundary(talk)
    assert talk.seen(KnowledgeSwept) == [KnowledgeSwept(removed=("old",))]


def test_the_warning_comes_once_between_boundaries():
    talk = knowing(Knowledge(filler(3000), pinned=True))
    talk.turn("")
    cross_a_boundary(talk)
    talk.turn("")
    talk.turn("")
    assert len(talk.seen(KnowledgeBudgetExceeded)) == 2


def test_a_share_of_zero_turns_the_budget_off():
    talk = knowing(Knowledge(filler(5000)), knowledge_share=0)
    cross_a_boundary(talk)
    assert talk.prompt.instructions == filler(5000)
    assert not talk.seen(KnowledgeBudgetExceeded)


def test_knowledge_larger_than_the_window_goes_at_once():
    talk = knowing(Knowledge(filler(50_000), key="vast"), Knowledge("hot", key="tea"))
    assert talk.prompt.instructions == "[tea]\nhot"


@pytest.mark.parametrize(
    ("key", "messages", "worth"),
    [
        (None, [], 0),
        ("feedback:a", [], 1800),
        ("artifact:a", [], 1700),
        ("user:a", [], 1600),
        ("project:a", [], 1400),
        ("reference:a", [], 1200),
        (None, ["green only"], 0),
        (None, ["tea, green"], 8192 * 2 + 4096),
        ("k9", ["see k9", "", ""], 8192 * 2 + 4096 // 3),
        ("k9", ["k9", "k9", "k9", ""], 8192 * 3 + 4096 // 2),
    ],
)
def test_the_score_of_an_entry(key, messages, worth):
    entry = Known(Knowledge("green tea".ljust(40), key=key))
    assert score(entry, [(text, terms_of(text)) for text in messages]) == worth - 4 * 10


def test_the_state_turn_shows_the_task_and_ends_with_reminders():
    talk = Talk().start(criteria=("it works",))
    update = Task(plan=["a", "b"], current_step=2, progress="p", scratchpad="s", blocked_on=["c"])
    talk.send(UpdateTask(update=update))
    for number in range(10):
        talk.send(UpdateTask(update=Task(directives=[f"d{number}"])))
    talk.turn("", "", "", "")
    assert talk.prompt.state_turn.splitlines()[1:] == [
        *(f"Directive: d{number}" for number in range(9, 1, -1)),
        "Done when: it works",
        "Step 1: a",
        "Step 2 (now): b",
        "Blocked on: c",
        "Progress: p",
        "Scratchpad: s",
        "Next: b",
        "Remember: d9",
        "Last actions: look, look, look",
    ]


def test_a_task_takes_a_tenth_of_the_window_at_most():
    talk = Talk()
    talk.send(UpdateTask(update=Task(plan=[filler(500)] * 100)))
    assert 1000 < size_of(talk.start().prompt) < 1100
