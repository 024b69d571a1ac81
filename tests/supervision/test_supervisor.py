import functools
import itertools
import math
import signal

import pytest
import trio
from trio.testing import MockClock, wait_all_tasks_blocked

from greenroom.supervision import (
    ActorStopped,
    Child,
    Mailbox,
    Pool,
    Request,
    Restart,
    RestartPolicy,
    Strategy,
    Supervisor,
    TooManyRestarts,
    cleanup_scope,
)

POLICY = RestartPolicy(max_restarts=3, within=100, backoff=1)


class Cast:
    """Makes children that note "+name" as they begin and "-name" as they end."""

    def __init__(self):
        self.notes = []
        self.mailboxes = {}

    def child(self, name, *, starts_in=0, stops_in=0, **options):
        mailbox = self.mailboxes[name] = Mailbox(10)

        async def run(task_status):
            assert trio.lowlevel.current_task().name == name
            self.notes.append((trio.current_time(), f"+{name}"))
            try:
                await trio.sleep(starts_in)
                task_status.started()
                if (ending := await mailbox.receive()) is not None:
                    raise ending
            finally:
                if stops_in:
                    with cleanup_scope(1000):
                        await trio.sleep(stops_in)
                self.notes.append((trio.current_time(), f"-{name}"))

        return Child(name, run, mailbox=mailbox, **options)

    def crash(self, name):
        self.mailboxes[name].tell_nowait(ValueError(f"{name} broke"))

    def finish(self, name):
        self.mailboxes[name].tell_nowait(None)

    def take(self):
        """The notes since the last call, each as "note@time"."""
        notes, self.notes = self.notes, []
        return " ".join(f"{note}@{time:g}" for time, note in notes)

    def closed(self):
        return "".join(name for name, mailbox in self.mailboxes.items() if mailbox.closed)


@pytest.fixture
def cast():
    return Cast()


@pytest.fixture
def start(cast, nursery):
    async def start(*children, policy=POLICY, **options):
        supervisor = Supervisor("top", children, policy=policy, **options)
        await nursery.start(supervisor.run)
        cast.take()
        return supervisor

    return start


async def test_children_start_in_order_and_stop_in_reverse(autojump_clock, cast, caplog):
    children = [cast.child(name, starts_in=1, stops_in=2) for name in "abc"]
    async with trio.open_nursery() as nursery:
        await nursery.start(Supervisor("top", children).run)
        assert (cast.take(), trio.current_time()) == ("+a@0 +b@1 +c@2", 3)
        nursery.cancel_scope.cancel()
    assert (cast.take(), cast.closed()) == ("-c@5 -b@7 -a@9", "abc")
    assert caplog.records == []


async def test_a_child_can_use_an_earlier_one_while_it_stops(autojump_clock):
    store, answers = Mailbox(1), []

    async def save(request):
        request.answer("saved")

    async def worker():
        try:
            await trio.sleep_forever()
        finally:
            with cleanup_scope(1):
                answers.append(await store.ask(Request()))

    children = [Child("store", functools.partial(store.serve, save), mailbox=store)]
    with trio.move_on_after(1):
        await Supervisor("top", [*children, Child("worker", worker)]).run()
    assert answers == ["saved"]


async def test_a_child_that_overstays_is_passed_over_but_joined(autojump_clock, cast, caplog):
    with trio.move_on_after(1):
        await Supervisor("top", [cast.child("a"), cast.child("b", stops_in=9, shutdown=2)]).run()
    assert (cast.take(), trio.current_time()) == ("+a@0 +b@0 -a@3 -b@10", 10)
    assert caplog.messages == ["'b' did not stop within 2 s"]


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (Strategy.ONE_FOR_ONE, "-b@0 +b@1"),
        (Strategy.ONE_FOR_ALL, "-b@0 -d@0 -c@0 -a@0 +a@1 +b@1 +c@1 +d@1"),
        (Strategy.REST_FOR_ONE, "-b@0 -d@0 -c@0 +b@1 +c@1 +d@1"),
    ],
)
async def test_strategies(autojump_clock, cast, start, strategy, expected, kill):
    supervisor = await start(*map(cast.child, "abcd"), strategy=strategy)
    (supervisor.kill if kill else cast.crash)("b")
    await trio.sleep(10)
    assert (cast.take(), cast.closed()) == (expected, "")


@pytest.mark.parametrize(
    ("restart", "ending", "restarted"),
    [
        (Restart.PERMANENT, Cast.crash, True),
        (Restart.PERMANENT, Cast.finish, True),
        (Restart.TRANSIENT, Cast.crash, True),
        (Restart.TRANSIENT, Cast.finish, False),
        (Restart.TEMPORARY, Cast.crash, False),
        (Restart.TEMPORARY, Cast.finish, False),
    ],
)
async def test_kinds_of_restart(autojump_clock, cast, start, restart, ending, restarted):
    await start(cast.child("a", restart=restart), cast.child("b"), strategy=Strategy.ONE_FOR_ALL)
    ending(cast, "a")
    await trio.sleep(10)
    expected = ("-a@0 -b@0 +a@1 +b@1", "") if restarted else ("-a@0", "a")
    assert (cast.take(), cast.closed()) == expected


async def test_a_siblings_crash_restarts_the_transient_and_ends_the_temporary(
    autojump_clock, cast, start
):
    await start(
        cast.child("a"),
        cast.child("b", restart=Restart.TEMPORARY),
        cast.child("c", restart=Restart.TRANSIENT),
        strategy=Strategy.REST_FOR_ONE,
    )
    cast.crash("a")
    await trio.sleep(10)
    assert (cast.take(), cast.closed()) == ("-a@0 -c@0 -b@0 +a@1 +c@1", "b")


async def test_crashes_that_coincide_cost_a_group_one_restart(autojump_clock, cast, start):
    policy = RestartPolicy(max_restarts=1, backoff=1)
    await start(*map(cast.child, "ab"), strategy=Strategy.ONE_FOR_ALL, policy=policy)
    cast.crash("a")
    cast.crash("b")
    await trio.sleep(10)
    assert cast.take().endswith("@0 +a@1 +b@1")


async def test_two_lives_of_a_child_never_overlap(autojump_clock, cast, start):
    slow = cast.child("b", stops_in=9, shutdown=2)
    await start(cast.child("a"), slow, cast.child("c"), strategy=Strategy.ONE_FOR_ALL)
    cast.crash("c")
    await trio.sleep(20)
    assert cast.take() == "-c@0 -a@2 +a@2 -b@9 +b@9 +c@9"


async def test_a_slow_restart_does_not_delay_an_independent_one(autojump_clock, cast, start):
    supervisor = await start(cast.child("a", starts_in=50), cast.child("b"))
    cast.crash("a")
    await trio.sleep(0.5)
    assert not supervisor.kill("a")
    cast.crash("b")
    await trio.sleep(10)
    assert cast.take() == "-a@50 -b@50.5 +a@51 +b@52.5"


async def test_back_off_doubles_up_to_a_cap_and_then_the_supervisor_gives_up(
    autojump_clock, cast, caplog
):
    starts = []

    async def broken():
        starts.append(trio.current_time())
        raise ValueError(len(starts))

    policy = RestartPolicy(max_restarts=4, backoff=1, max_backoff=3)
    children = [cast.child("a"), Child("broken", broken), cast.child("b")]
    with pytest.raises(TooManyRestarts, match="'top' gave up: 'broken'") as raised:
        await Supervisor("top", children, policy=policy).run()
    assert starts == [0, 1, 3, 6, 9]
    assert raised.value.__cause__.args == (5,)
    assert (cast.take(), cast.closed()) == ("+a@0 -a@9", "ab")
    assert [(record.name, record.exc_info[0]) for record in caplog.records] == [
        ("greenroom.supervision", ValueError)
    ] * 5


async def test_old_restarts_are_forgotten(autojump_clock, cast, start):
    await start(cast.child("a"), policy=RestartPolicy(max_restarts=1, within=5, backoff=1))
    for _ in range(3):
        cast.crash("a")
        await trio.sleep(10)
    assert cast.take() == "-a@0 +a@1 -a@10 +a@11 -a@20 +a@21"


async def test_a_crash_during_start_is_retried_before_later_children(autojump_clock, cast, nursery):
    lives = itertools.count()

    async def shaky(task_status):
        if next(lives) < 2:
            raise OSError
        task_status.started()
        await trio.sleep_forever()

    children = [Child("shaky", shaky), cast.child("b")]
    await nursery.start(Supervisor("top", children, policy=POLICY).run)
    assert cast.take() == "+b@3"


async def test_giving_up_is_a_crash_to_the_parent_and_mailboxes_outlive_it(
    autojump_clock, cast, start
):
    inner = Supervisor("inner", map(cast.child, "ab"), policy=RestartPolicy(max_restarts=0))
    pool = Pool("pool")
    top = await start(Child("inner", inner), Child("pool", pool))
    pool.start_soon("member", trio.sleep_forever)
    cast.crash("a")
    await trio.sleep(10)
    assert (cast.take(), cast.closed()) == ("-a@0 -b@0 +a@1 +b@1", "")
    assert str(top.statistics()).splitlines() == [
        "top: running",
        "  inner: running, restarts 1",
        "    a: running, mailbox 0/10",
        "    b: running, mailbox 0/10",
        "  pool: running",
        "    member: running",
    ]


async def test_mailboxes_close_when_their_supervisor_is_gone_for_good(autojump_clock, cast, start):
    inner = Supervisor("inner", map(cast.child, "ab"), policy=RestartPolicy(max_restarts=0))
    await start(Child("inner", inner, restart=Restart.TEMPORARY), cast.child("c"))
    unread = Request()
    cast.crash("a")
    cast.mailboxes["a"].tell_nowait(unread)
    with pytest.raises(ActorStopped):
        await unread.wait()
    assert cast.closed() == "ab"


async def test_a_child_whose_mailbox_closed_is_not_revived_with_its_supervisor(
    autojump_clock, cast, start
):
    inner = Supervisor("inner", [cast.child("a", restart=Restart.TRANSIENT), cast.child("b")])
    top = await start(Child("inner", inner))
    cast.finish("a")
    await wait_all_tasks_blocked()
    top.kill("inner")
    await trio.sleep(10)
    assert cast.take() == "-a@0 -b@0 +b@1"


async def test_an_error_while_stopping_is_only_logged(autojump_clock, cast, caplog):
    async def untidy():
        try:
            await trio.sleep_forever()
        finally:
            raise ValueError("in cleanup")

    children = [cast.child("a"), Child("untidy", untidy)]
    with trio.move_on_after(1) as scope:
        await Supervisor("top", children, policy=RestartPolicy(max_restarts=0)).run()
    assert scope.cancelled_caught
    assert cast.take() == "+a@0 -a@1"
    assert "in cleanup" in caplog.text


@pytest.mark.parametrize("ending", [KeyboardInterrupt, SystemExit])
async def test_an_exit_propagates_after_an_orderly_stop(autojump_clock, cast, ending):
    children = list(map(cast.child, "abc"))
    with pytest.RaisesGroup(ending, flatten_subgroups=True):
        async with trio.open_nursery() as nursery:
            await nursery.start(Supervisor("top", children).run)
            cast.mailboxes["b"].tell_nowait(ending())
    assert (cast.take(), cast.closed()) == ("+a@0 +b@0 +c@0 -b@0 -c@0 -a@0", "abc")


def test_ctrl_c_during_shutdown_cancels_the_rest_at_once():
    cast = Cast()

    async def impatient():
        try:
            await trio.sleep_forever()
        finally:
            # Protected code makes trio deliver the interrupt to the main task.
            trio.lowlevel.enable_ki_protection(lambda: signal.raise_signal(signal.SIGINT))()
            with cleanup_scope(5):
                await trio.sleep(2)

    async def main():
        with trio.move_on_after(1):
            await Supervisor("top", [cast.child("a"), Child("impatient", impatient)]).run()

    with pytest.RaisesGroup(KeyboardInterrupt):
        trio.run(main, clock=MockClock(autojump_threshold=0))
    assert cast.take() == "+a@0 -a@1"


class CancelAtStep(trio.abc.Instrument):
    def __init__(self, step):
        self.steps_left = step
        self.scope = trio.CancelScope()

    def after_task_step(self, task):
        self.steps_left -= 1
        if self.steps_left == 0:
            self.scope.cancel()


@pytest.mark.parametrize("strategy", Strategy)
def test_cancelling_at_any_step_leaves_nothing_behind(strategy):
    """The story passes through start, back-off, restart, escalation and shutdown."""

    async def story(canceller):
        cast = Cast()
        a, b, c, d = (cast.child(name, starts_in=1, stops_in=1) for name in "abcd")
        policy = RestartPolicy(max_restarts=1, backoff=1)
        inner = Supervisor("inner", [b, c], strategy=strategy, policy=policy)
        children = [a, Child("inner", inner, shutdown=math.inf), d]
        top = Supervisor("top", children, strategy=strategy, policy=policy)
        for _ in range(4):
            cast.crash("b")
        unread = Request()
        cast.mailboxes["b"].tell_nowait(unread)

        gave_up = False
        trio.lowlevel.add_instrument(canceller)
        with canceller.scope:
            try:
                await top.run()
            except TooManyRestarts:
                gave_up = True
        assert gave_up or canceller.scope.cancelled_caught
        assert cast.closed() == "abcd"
        assert unread.done
        assert all(line.split()[1].startswith("stopped") for line in lines(top))
        notes = [note for _, note in cast.notes]
        for name in "abcd":
            own = [note[0] for note in notes if note[1] == name]
            assert own == ["+", "-"] * (len(own) // 2)
        assert not notes or notes[-1] == "-a"

    def lines(supervisor):
        return str(supervisor.statistics()).splitlines()

    for step in itertools.count(1):
        canceller = CancelAtStep(step)
        trio.run(story, canceller, clock=MockClock(autojump_threshold=0))
        if canceller.steps_left > 0:
            break
    assert step > 50


async def test_misuse(autojump_clock, cast, start):
    supervisor = await start(cast.child("a"))
    with pytest.raises(RuntimeError, match="already running"):
        await supervisor.run()
    with pytest.raises(KeyError, match="no child 'b'"):
        supervisor.kill("b")
    with pytest.raises(ValueError, match="two children called 'x'"):
        Supervisor("top", [cast.child("x"), cast.child("x")])
    with pytest.raises(TypeError, match="async function"):
        Child("a", None)
    with pytest.raises(ValueError, match="shutdown=-1"):
        cast.child("x", shutdown=-1)
    for option in ("max_restarts", "within", "backoff", "max_backoff"):
        with pytest.raises(ValueError, match=f"{option}=nan"):
            RestartPolicy(**{option: math.nan})
