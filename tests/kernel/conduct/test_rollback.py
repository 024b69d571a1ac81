"""A turn that a person interrupts."""

from greenroom.kernel import MessageAdded, ResultKind, RolledBack, Task, UpdateTask
from support.agents import assert_paired
from support.steered import Steered

INTERRUPT = {"text": "Not that.", "result": ResultKind.DENIED, "code": "user_interrupt"}


def test_the_turn_leaves_the_prompt_uncounted_and_the_note_lists_what_ran():
    run = Steered().start().turn()
    before = list(run.ask.messages)
    run.calls("pay", "look", "missing").result().result(**INTERRUPT)
    assert list(run.ask.messages)[:-1] == before
    assert "Not that." in run.shown
    assert "did run, and were not undone: pay." in run.shown
    assert run.seen(RolledBack) == [RolledBack(position=3, ran=("pay",))]
    assert len(run.seen(MessageAdded)) == 7
    assert_paired(run.turn().ask.messages)
    assert (run.says().done.turns, run.done.usage.tool_calls) == (2, 4)


def test_other_errors_stay_in_the_prompt():
    run = Steered().start().turn(result=ResultKind.FAILED, code="execution_failed")
    assert (len(run.ask.messages), run.seen(RolledBack)) == (3, [])


def test_the_task_goes_back_too():
    run = Steered().start().turn("plan", command=UpdateTask(update=Task(progress="old")))
    run.calls("plan", "pay").result(command=UpdateTask(update=Task(progress="new")))
    assert "Progress: old" in run.result(**INTERRUPT).shown


def test_the_fourth_in_a_row_stays_and_counts_so_that_the_run_ends():
    run = Steered().start(turns=2)
    lengths = []
    while not run.ask.closing:
        lengths.append(len(run.turn(**INTERRUPT).kernel.history))
    assert lengths == [1, 1, 1, 3, 3, 3, 3, 5]
