"""Judges a store from outside: by the public API, the tools' file and what was acknowledged."""

import json
from collections import Counter, defaultdict

import trio
from attrs import Factory, define
from crashes.fleet import PATIENCE_SECONDS

from greenroom import Agent, RunNotFound, StoreError, UnknownAgent, open_runtime
from greenroom.simulation import ScriptedModel
from support.agents import assert_paired

READER = Agent(ScriptedModel([]), name="reader")


@define
class Findings:
    """`faults` gives the cases of each promise that was broken."""

    runs: int
    effects: int
    repeats: int = 0
    doubts: int = 0
    faults: dict = Factory(lambda: defaultdict(list))


async def read_effects(file):
    return [json.loads(line) for line in (await trio.Path(file).read_text()).splitlines()]


async def audit(store, file, orders):
    """No worker may be left."""
    effects = await read_effects(file)
    findings = Findings(runs=len(orders), effects=len(effects))
    async with open_runtime(store=store) as runtime:
        await Audit(runtime, effects, findings).check(orders)
    return findings


class Audit:
    def __init__(self, runtime, effects, findings):
        self._runtime = runtime
        self._effects = effects
        self._findings = findings
        self._done = Counter((effect["tool"], effect["order"]) for effect in effects)
        self._sessions = {effect["session"] for effect in effects}
        self._said = Counter()

    async def check(self, orders):
        self._check_repeats()
        for name, order in orders.items():
            self._sessions.add(order.session)
            await self._check_run(name, order)

        doubts, effects = defaultdict(list), defaultdict(list)
        for doubt in await self._runtime.doubts.pending():
            doubts[doubt.session_id].append(doubt)
            self._findings.doubts += 1
        for effect in self._effects:
            effects[effect["session"]].append(effect)
        for id in sorted(self._sessions):
            session = self._runtime.session(READER, id=id)
            await self._check_history(session, doubts[id])
            await self._check_ledger(session, effects[id], {doubt.id for doubt in doubts[id]})
        for name, order in orders.items():
            self._expect(self._said[order.session, name] == 1, "message lost or doubled", name)

    def _expect(self, holds, fault, case):
        if not holds:
            self._findings.faults[fault].append(case)

    def _check_repeats(self):
        ids = defaultdict(set)
        for effect in self._effects:
            ids[effect["tool"], effect["order"]].add(effect["id"])
        for call, times in self._done.items():
            is_safe = call[0] == "reserve" and len(ids[call]) == 1
            self._expect(times == 1 or is_safe, "effect repeated", call)
            self._findings.repeats += times - 1

    async def _check_run(self, name, order):
        is_refunded = self._done["refund", name]
        self._expect(order.verdict == "approve" or not is_refunded, "effect not approved", name)
        try:
            run = await self._runtime.get_run(order.run)
            with trio.fail_after(PATIENCE_SECONDS):
                outcome = await run.wait()
        except RunNotFound:
            self._expect(False, "message lost or doubled", name)
            return
        except (UnknownAgent, StoreError, trio.TooSlowError):
            self._expect(False, "run not ended", name)
            return
        ending = "user_abort" if order.verdict == "cancel" else "completed"
        self._expect(outcome.termination == ending, "wrong ending", (name, outcome))

        decisions = []
        for child_id in [e.child_id async for e in run.events() if e.kind == "child_requested"]:
            try:
                child = await self._runtime.get_run(child_id)
            except RunNotFound:
                self._expect(order.verdict == "cancel", "child lost", name)
                continue
            self._sessions.add(child.session_id)
            decisions += [
                (event.by, event.verdict == "approved")
                async for event in child.events()
                if event.kind == "approval_decided"
            ]
        if order.verdict != "cancel":
            is_kept = decisions == [(name, order.verdict == "approve")]
            self._expect(is_kept, "decision lost", (name, decisions))

    async def _check_history(self, session, doubts):
        messages = await session.history()
        try:
            assert_paired(messages)
        except (AssertionError, IndexError):
            self._expect(False, "history not paired", session.id)
        listed = Counter((doubt.tool, doubt.arguments["order"]) for doubt in doubts)
        unknown, order = Counter(), None
        for message in messages:
            if message.role == "user":
                order = message.text
                self._said[session.id, order] += 1
            elif message.role == "tool" and message.tool not in ("packer", "clerk"):
                call = message.tool, order
                self._expect(message.result != "ok" or self._done[call], "result made up", call)
                unknown[call] += message.result == "in_doubt"
        self._expect(unknown == listed, "doubt not listed", (session.id, +unknown, listed))

    async def _check_ledger(self, session, effects, doubts):
        try:
            entries = (await session.ledger()).entries
        except StoreError as error:
            self._expect(False, "ledger damaged", str(error))
            return
        intended = {entry.effect_id for entry in entries if entry.phase == "intent"}
        last_phases = {entry.effect_id: entry.phase for entry in entries}
        for id, phase in last_phases.items():
            self._expect(phase != "intent", "intent left open", id)
        for effect in effects:
            self._expect(effect["id"] in intended, "effect without intent", effect)
            is_known = last_phases.get(effect["id"]) == "committed"
            self._expect(is_known or effect["id"] in doubts, "doubt not listed", effect)
