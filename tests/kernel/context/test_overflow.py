"""Prompts that cannot fit, and providers that count otherwise than we do."""

import pytest

from greenroom.kernel import CallProvider, Compressed, ContextBudgetExceeded
from support.windows import Talk, filler, size_of


def grown(turns=40, **options):
    talk = Talk(**options).start()
    for _ in range(turns):
        talk.turn(150)
    return talk


def test_instructions_over_the_budget_end_the_run_with_no_call():
    talk = Talk(1000, reserve=200, instructions=filler(801)).start()
    assert talk.prompt.result.termination == "context_overflow"
    assert "ContextPolicy(window=...)" in talk.prompt.result.failure.message
    assert talk.seen(ContextBudgetExceeded)[0].budget == 800


def test_a_message_too_large_for_the_window_costs_the_conversation_nothing():
    talk = grown(10)
    talk.answer()
    before = list(talk.kernel.history)
    talk.start(filler(50_000))
    assert talk.prompt.result.termination == "context_overflow"
    talk.start("Sorry. Go on.")
    assert talk.prompt.messages[: len(before)] == before
    assert size_of(talk.prompt) < 5000


def test_a_window_that_is_only_guessed_is_left_to_the_provider():
    talk = Talk(None).start(filler(200_000))
    assert size_of(talk.prompt) > 200_000


def test_the_providers_count_sets_the_pressure_and_does_not_go_stale():
    talk = grown(30)
    talk.turn(150, input_tokens=2 * size_of(talk.prompt))
    assert len(talk.seen(Compressed)) == 1
    for _ in range(10):
        talk.turn(150)
    assert len(talk.seen(Compressed)) == 1


def test_a_wild_count_is_not_believed():
    talk = grown(5)
    talk.turn(150, input_tokens=10**7)
    assert not talk.seen(Compressed)


def test_a_refusal_shrinks_the_prompt_and_teaches_a_ceiling_for_later_runs():
    talk = grown(window=None)
    refused = size_of(talk.prompt)
    talk.refuse()
    assert size_of(talk.prompt) < 1000
    talk.answer()
    talk.start()
    for _ in range(100):
        talk.turn(150)
        assert size_of(talk.prompt) <= 0.9 * refused


def test_a_ceiling_that_was_a_fluke_rises_to_the_whole_window():
    talk, sizes = grown(20, window=6000), []
    talk.refuse()
    for _ in range(700):
        talk.turn(150)
        sizes.append(size_of(talk.prompt))
    assert max(sizes[:50]) < 3000 and 5000 < max(sizes) <= 6000


def test_a_true_limit_is_seldom_tried_again():
    talk, refusals = Talk(None).start(), 0
    for _ in range(600):
        talk.turn(150)
        if size_of(talk.prompt) > 6000:
            talk.refuse()
            refusals += 1
    assert isinstance(talk.prompt, CallProvider) and 2 <= refusals <= 6


@pytest.mark.parametrize("retries", [0, 1, 2])
def test_refusals_are_retried_so_many_times_each_with_a_smaller_prompt(retries):
    talk = grown(window=None, overflow_retries=retries)
    talk.turn(5000)
    sizes = []
    while isinstance(talk.prompt, CallProvider):
        sizes.append(size_of(talk.prompt))
        talk.refuse()
    assert sizes == sorted(set(sizes), reverse=True) and len(sizes) == retries + 1
    assert talk.prompt.result.termination == "context_overflow"
    assert talk.prompt.result.failure.message == "Too long."


def test_a_prompt_that_cannot_shrink_is_not_sent_again_and_teaches_nothing():
    talk = Talk().start()
    talk.refuse()
    assert talk.prompt.result.termination == "context_overflow"
    talk.start()
    talk.turn(1000)
    assert talk.results() == [filler(1000)]
