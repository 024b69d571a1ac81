"""Kills one worker and pauses another past its lease, in the middle of many payments."""

import os
import signal
from collections import Counter

import trio
from attrs import frozen

from clustered.agents import TURNS, payer

_ONE_HOLDS_IN = 3


@frozen(kw_only=True)
class Findings:
    """`unaccounted` payments were made or reported, and are neither agreed on nor in doubt."""

    runs: int
    completed: int
    payments: int
    repeated: int
    in_doubt: int
    unaccounted: int
    moved_from_killed: int
    moved_from_paused: int

    @property
    def passed(self):
        was_a_trial = self.moved_from_killed and self.moved_from_paused and self.in_doubt
        is_sound = self.completed == self.runs and not self.repeated and not self.unaccounted
        return bool(was_a_trial and is_sound)


async def drill(cluster, runtime, folder, *, sessions):
    """Some sessions hold a payment open until the faults strike. The rest are caught anywhere."""
    (folder / "payments").touch()
    runs = {}

    async def start(number):
        metadata = {"folder": str(folder), "holds": number % _ONE_HOLDS_IN == 0}
        session = runtime.session(payer, id=f"payer-{number}")
        runs[session] = await session.start("Pay.", metadata=metadata)

    async def start_all(numbers):
        async with trio.open_nursery() as nursery:
            for number in numbers:
                nursery.start_soon(start, number)

    holders = {f"payer-{number}" for number in range(0, sessions, _ONE_HOLDS_IN)}
    await start_all(range(sessions))
    while len(victims := Counter(pid for id, _, pid in _book(folder) if id in holders)) < 2 or (
        len(_book(folder)) < sessions * 1.5
    ):
        await trio.sleep(0.02)
    (killed, _), (paused, _) = victims.most_common(2)
    os.kill(paused, signal.SIGSTOP)
    try:
        os.kill(killed, signal.SIGKILL)
        (folder / "struck").touch()
        # Its runs can end only elsewhere, and so only after its lease has.
        for run in list(runs.values()):
            await run.wait()
    finally:
        os.kill(paused, signal.SIGCONT)
    # What it does on waking counts too, and both it and the killed one must work again.
    while not all(worker.runs == 0 for worker in await cluster.workers()):
        await trio.sleep(0.2)
    await start_all(range(sessions, sessions + sessions // 4))
    outcomes = [await run.wait() for run in runs.values()]
    return await _audit(runtime, list(runs), outcomes, _book(folder), killed, paused)


def _book(folder):
    lines = (folder / "payments").read_text().rpartition("\n")[0].splitlines()
    return [(id, int(step), int(pid)) for id, step, pid in map(str.split, lines)]


async def _audit(runtime, sessions, outcomes, book, killed, paused):
    made = Counter((id, step) for id, step, _ in book)
    doubts = [each for each in await runtime.doubts.pending() if each.tool == "pay"]
    doubted = {(each.session_id, each.arguments["step"]) for each in doubts}
    reported = set()
    for session in sessions:
        results = [message for message in await session.history() if message.role == "tool"]
        reported |= {(session.id, n) for n, each in enumerate(results) if each.text == "Paid."}
    asked = {(session.id, step) for session in sessions for step in range(TURNS)}

    def moved_from(victim):
        began = {id for id, _, pid in book if pid == victim}
        return len({id for id, _, pid in book if id in began and pid != victim})

    return Findings(
        runs=len(outcomes),
        completed=sum(outcome.termination == "completed" for outcome in outcomes),
        payments=len(book),
        repeated=len(book) - len(made),
        in_doubt=len(doubted),
        unaccounted=len(asked - doubted - (reported & made.keys())),
        moved_from_killed=moved_from(killed),
        moved_from_paused=moved_from(paused),
    )
