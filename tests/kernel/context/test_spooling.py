"""Large results, and the chores that keep what leaves a prompt."""

import pytest

from greenroom.kernel import (
    ArchivePageOut,
    ArchiveResult,
    Attachments,
    CallProvider,
    CancelOperation,
    CancelReason,
    Display,
    Failure,
    FailureKind,
    ForceCompact,
    PageOutArchived,
    SpoolLargeResult,
    SpoolResult,
    Task,
    UpdateTask,
)
from greenroom.kernel._codec import encode
from support.windows import Talk

FULL = Failure(FailureKind.INTERNAL, "The disk is full.")


@pytest.mark.parametrize(("window", "cap"), [(128_000, 51_200), (8000, 4000)])
def test_a_result_is_spooled_above_the_threshold_or_an_eighth_of_the_window(window, cap):
    talk = Talk(window).start()
    talk.turn("é" * (cap // 2))
    assert not talk.chores
    talk.turn("é" * (cap // 2) + "!")
    assert [chore.output for chore in talk.chores] == ["é" * (cap // 2) + "!"]
    assert talk.results()[1].split("\n")[0] == "é" * (min(2048, cap // 2) // 2)


def test_the_results_of_a_turn_share_a_quarter_of_the_window_and_small_ones_stay_whole():
    talk = Talk(8000).start()
    talk.turn("small", *["z" * 3900] * 6)
    assert talk.results()[0] == "small"
    assert 7000 < sum(map(len, talk.results())) <= 8000


def test_a_protected_result_may_take_half_of_the_window():
    talk = Talk(8000).start()
    talk.turn("z" * 16_000, "z" * 16_001, attachments=Attachments(protected=True))
    assert [chore.position for chore in talk.chores] == [3]


def test_the_hosts_own_count_can_make_a_result_large():
    talk = Talk(8000).start()
    talk.turn("z" * 3000, tokens=3000)
    assert "Cut short" in talk.results()[0]


def test_a_checkpoint_holds_neither_a_spooled_result_nor_its_display():
    talk = Talk().start()
    talk.turn("z" * 10**6, attachments=Attachments(display=Display("d" * 10**5, "text")))
    assert len(encode(talk.kernel.checkpoint())) < 4000


def test_chores_go_out_one_at_a_time_and_the_prompt_that_follows_is_fresh():
    talk = Talk().start()
    talk.turn(1)
    talk.turn(1)
    talk.does_chores = False
    talk.send(ForceCompact())
    talk.turn(9000, 9000)
    for position in (6, 7):
        [spool] = talk.kernel.pending.values()
        assert (type(spool), spool.position) == (SpoolLargeResult, position)
        talk.send(SpoolResult(effect_id=spool.id, spool_ref="kept"))
    [page_out] = talk.kernel.pending.values()
    assert (type(page_out), page_out.positions) == (ArchivePageOut, (1, 2))
    assert page_out.archived == (talk.stored[1], talk.stored[2])
    assert page_out.summary == "2 messages, with 1 tool calls.\nCalls that succeeded: look"
    talk.send(UpdateTask(update=Task(progress="meanwhile")))
    talk.send(ArchiveResult(effect_id=page_out.id, archive_ref="shelf"))
    assert talk.seen(PageOutArchived) == [PageOutArchived(count=2, archive_ref="shelf")]
    assert "meanwhile" in talk.prompt.state_turn


def test_a_chore_is_retried_three_times_and_then_waits_for_the_next_run():
    talk = Talk().start()
    talk.does_chores = False
    talk.turn(9000)
    for _ in range(4):
        talk.send(SpoolResult(effect_id=talk.prompt.id, failure=FULL))
    assert talk.prompt.result.termination == "error"
    talk.does_chores = True
    talk.start()
    assert [len(chore.output) for chore in talk.chores] == [36_000]
    assert isinstance(talk.prompt, CallProvider)


def test_a_cancel_loses_no_chore():
    talk = Talk(restless=True).start()
    talk.does_chores = False
    talk.turn(9000, 9000)
    talk.send(CancelOperation(reason=CancelReason.USER))
    talk.does_chores = True
    talk.start()
    assert [chore.position for chore in talk.chores] == [2, 3]
