"""Cases that agent frameworks are known to get wrong."""

import pytest

from greenroom.kernel import (
    Compressed,
    ConfigureRun,
    ContextSettings,
    Failure,
    FailureKind,
    LargeResultSpooled,
    SummaryResult,
    WriteSummary,
)
from greenroom.kernel._values.pairing import check_pairing
from support.windows import Talk, size_of


def test_a_batch_of_three_is_kept_or_dropped_whole_wherever_the_cut_falls():
    kept_batches = set()
    for window in range(256, 1500, 20):
        talk = Talk(carryover=0.5).start()
        for _ in range(8):
            talk.turn(30, 40, 50)
        context = ContextSettings(window=window, warm_calls=0)
        talk.send(ConfigureRun(context=context))
        talk.turn(1, 1, 1)
        check_pairing(talk.prompt.messages)
        batches = sum(len(message.calls) == 3 for message in talk.prompt.messages)
        assert len(talk.results()) == 3 * batches
        assert len(talk.archived) == 4 * (9 - batches)
        kept_batches.add(batches)
    assert kept_batches >= {1, 2, 3, 4, 9}


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ({"text": "A real summary."}, "A real summary."),
        ({"text": " \n"}, "tool calls."),
        ({"text": "Half of", "failure": Failure(FailureKind.SERVER, "Down.")}, "tool calls."),
    ],
)
def test_a_hundred_rounds_keep_the_task_and_are_replaced_only_by_a_real_summary(answer, shown):
    talk = Talk(2000)
    talk.send(ConfigureRun(model_summaries=True))
    talk.start("Count the sheep.")
    for number in range(100):
        talk.turn(f"sheep {number} " * 20)
        if isinstance(talk.prompt, WriteSummary):
            assert "result of look: sheep" in talk.prompt.text
            talk.send(SummaryResult(effect_id=talk.prompt.id, **answer))
    assert talk.seen(Compressed)
    assert talk.prompt.messages[0].text == "Count the sheep."
    assert talk.prompt.state_turn.count(shown) >= 1
    assert "Half of" not in talk.prompt.state_turn
    originals = [message.text for message in talk.stored.values() if message.role == "tool"]
    assert originals == [f"sheep {number} " * 20 for number in range(100)]


def test_five_megabytes_and_then_twenty_results_just_under_the_cap_are_capped_visibly():
    talk = Talk(128_000).start()
    talk.turn("z" * 5_000_000)
    pointer = 'read_result(call_id="call_2", offset=2048)'
    assert talk.results() == [
        f"{'z' * 2048}\n[Cut short: it has 5,000,000 bytes. {pointer} reads on.]"
    ]
    talk.turn(*["z" * 51_199] * 20)
    assert size_of(talk.prompt) < 128_000 // 4 + 1000
    assert all(len(text) == 51_199 or "[Cut short" in text for text in talk.results())
    assert len(talk.seen(LargeResultSpooled)) == sum("[Cut" in text for text in talk.results())
    assert not talk.seen(Compressed)
