import dataclasses
import math

import attrs
import pytest
import trio
import trio.testing
from hypothesis import given, settings
from hypothesis import strategies as st
from trio.testing import wait_all_tasks_blocked

from greenroom.supervision import ActorStopped, Mailbox, MailboxStatistics, Request


class Plain(Request[int]):
    def __init__(self, value):
        self.value = value


@attrs.define
class Defined(Request[int]):
    value: int


@attrs.frozen
class Frozen(Request[int]):
    value: int


@dataclasses.dataclass(frozen=True, slots=True)
class Data(Request[int]):
    value: int


async def expect_stopped(call, *args):
    with pytest.raises(ActorStopped):
        await call(*args)


@pytest.mark.parametrize("kind", [Plain, Defined, Frozen, Data])
async def test_any_kind_of_class_can_be_asked(kind, nursery):
    async def double(request):
        request.answer(request.value * 2)

    mailbox = Mailbox(0)
    nursery.start_soon(mailbox.serve, double)
    assert [await mailbox.ask(kind(value=n)) for n in range(3)] == [0, 2, 4]


async def test_the_first_answer_reaches_every_waiter(autojump_clock):
    request, answers = Plain(0), []

    async def wait():
        answers.append(await request.wait())

    with trio.move_on_after(1):
        await wait()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(wait)
        nursery.start_soon(wait)
        await wait_all_tasks_blocked()
        assert not request.done
        request.answer(1)
        request.answer(2)
        request.fail(ValueError())
    await wait()
    assert request.done
    assert answers == [1, 1, 1]


async def test_a_failure_is_final_and_must_be_an_exception():
    request = Plain(0)
    with pytest.raises(TypeError, match="Exception"):
        request.fail(KeyboardInterrupt())
    request.fail(ValueError("no"))
    request.answer(1)
    with pytest.raises(ValueError, match="no"):
        await request.wait()


async def test_a_full_mailbox_holds_senders_back(nursery):
    mailbox = Mailbox(1)
    mailbox.tell_nowait("a")
    with pytest.raises(trio.WouldBlock):
        mailbox.tell_nowait("x")
    nursery.start_soon(mailbox.tell, "b")
    await wait_all_tasks_blocked()
    assert mailbox.statistics() == MailboxStatistics(waiting=1, capacity=1, blocked_senders=1)
    assert str(mailbox.statistics()) == "1/1 +1 blocked"
    assert mailbox.drain() == ["a", "b"]
    assert mailbox.drain() == []


async def test_a_cancelled_call_neither_sends_nor_takes():
    mailbox = Mailbox(5)
    mailbox.tell_nowait("a")
    for call in (
        mailbox.receive,
        mailbox.receive_batch,
        lambda: mailbox.tell("b"),
        lambda: mailbox.ask(Plain(0)),
    ):
        with trio.CancelScope() as scope:
            scope.cancel()
            await call()
        assert scope.cancelled_caught
    assert mailbox.drain() == ["a"]


async def test_a_batch_is_bounded_and_costs_one_step():
    steps = []

    class CountSteps(trio.abc.Instrument):
        def before_task_step(self, task):
            steps.append(task)

    mailbox = Mailbox(math.inf)
    for n in range(100):
        mailbox.tell_nowait(n)
    trio.lowlevel.add_instrument(CountSteps())
    assert await mailbox.receive_batch(limit=60) == list(range(60))
    assert await mailbox.receive_batch() == list(range(60, 100))
    assert steps.count(trio.lowlevel.current_task()) == 2


async def test_close_leaves_no_sender_hanging():
    mailbox = Mailbox(2)
    mailbox.tell_nowait("dropped")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(expect_stopped, mailbox.ask, Plain(1))
        await wait_all_tasks_blocked()
        nursery.start_soon(expect_stopped, mailbox.ask, Plain(2))
        nursery.start_soon(expect_stopped, mailbox.tell, "blocked")
        await wait_all_tasks_blocked()
        mailbox.close()
    mailbox.close()
    await expect_stopped(mailbox.tell, "late")
    await expect_stopped(mailbox.ask, Plain(3))
    with pytest.raises(ActorStopped):
        mailbox.tell_nowait("late")
    assert mailbox.closed
    assert mailbox.drain() == []


async def test_close_ends_receivers():
    mailbox = Mailbox(1)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(expect_stopped, mailbox.receive)
        nursery.start_soon(expect_stopped, mailbox.receive_batch)
        nursery.start_soon(mailbox.serve, trio.sleep)
        await wait_all_tasks_blocked()
        mailbox.close()


async def test_a_crash_fails_only_the_request_in_hand():
    async def crash(request):
        raise ValueError("boom")

    mailbox, first, second = Mailbox(2), Plain(1), Plain(2)
    mailbox.tell_nowait(first)
    mailbox.tell_nowait(second)
    with pytest.raises(ValueError, match="boom") as crashed:
        await mailbox.serve(crash)
    with pytest.raises(ActorStopped) as stopped:
        await first.wait()
    assert stopped.value.__cause__ is crashed.value
    assert not second.done


async def test_cancelling_the_actor_fails_the_request_in_hand(autojump_clock):
    mailbox, request = Mailbox(1), Plain(1)
    mailbox.tell_nowait(request)
    with trio.move_on_after(1):
        await mailbox.serve(Plain.wait)
    await expect_stopped(request.wait)


async def test_bad_sizes_are_refused():
    for capacity in (-1, 1.5, math.nan, None, True):
        with pytest.raises(ValueError, match="capacity"):
            Mailbox(capacity)
    with pytest.raises(ValueError, match="limit"):
        await Mailbox(1).receive_batch(limit=0)


async def _play(steps, send, receive, waiting):
    """What each task got, in order, and how many messages waited after each step."""
    log, scopes = [], []

    async def attempt(number, scope, function, *args):
        with scope:
            log.append((number, await function(*args)))

    async with trio.open_nursery() as nursery:
        for number, step in enumerate(steps):
            if isinstance(step, str):
                scopes.append(trio.CancelScope())
                call = (send, number) if step == "send" else (receive,)
                nursery.start_soon(attempt, number, scopes[-1], *call)
            elif step < len(scopes):
                scopes[step].cancel()
            await trio.testing.wait_all_tasks_blocked()
            log.sort()
            log.append((number + 0.5, waiting()))
        nursery.cancel_scope.cancel()
    return log


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    capacity=st.sampled_from([0, 1, 2, math.inf]),
    steps=st.lists(st.sampled_from(["send", "receive"] * 3 + [0, 1, 2, 3]), max_size=12),
)
def test_it_delivers_and_blocks_as_a_trio_channel_does(capacity, steps):
    async def main():
        mailbox = Mailbox(capacity)
        sender, receiver = trio.open_memory_channel(capacity)
        ours = _play(steps, mailbox.tell, mailbox.receive, lambda: mailbox.statistics().waiting)
        theirs = _play(
            steps, sender.send, receiver.receive, lambda: sender.statistics().current_buffer_used
        )
        assert await ours == await theirs

    trio.run(main)
