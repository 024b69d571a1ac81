"""Greenroom's three targets."""

from typing import Literal, NamedTuple

from harness.catalogue import GREENROOM, LONG_FACTOR, SCENARIOS
from harness.results import Results

_MOST_GROWTH = 1.3
_FAILS = "Greenroom fails the scenario"


class Verdict(NamedTuple):
    target: str
    outcome: Literal["met", "missed", "not judged"]
    evidence: str


def speed(results: Results) -> Verdict:
    target = "At least the fastest peer's turns per CPU second"
    rates = {
        peer: results.figure(peer, "throughput", "turns_per_cpu_s")
        for peer in results.peers
        if not peer.floor
    }
    ours = rates.pop(GREENROOM)
    if ours is None:
        return Verdict(target, "missed", _FAILS)
    if not rates:
        return Verdict(target, "not judged", "no other framework ran")
    fastest = max(rates, key=lambda peer: rates[peer] or 0)
    theirs = rates[fastest] or 0
    evidence = f"{ours:,.0f} against {fastest.title}'s {theirs:,.0f}"
    if ours < theirs:
        return Verdict(target, "missed", evidence)
    # The peer that failed might have been the fastest.
    if failed := [peer.title for peer, rate in rates.items() if rate is None]:
        return Verdict(target, "not judged", f"no figure for {', '.join(failed)}")
    return Verdict(target, "met", evidence)


def growth(results: Results) -> Verdict:
    short = SCENARIOS["growth"].turns
    target = f"A turn at {LONG_FACTOR * short} costs at most {_MOST_GROWTH} times a turn at {short}"
    ratio = results.figure(GREENROOM, "growth", "growth")
    if ratio is None:
        return Verdict(target, "missed", _FAILS)
    return Verdict(target, "met" if ratio <= _MOST_GROWTH else "missed", f"{ratio:.2f} times")


def cleanliness(results: Results) -> Verdict:
    target = f"{SCENARIOS['cancel'].sessions:,} sessions cancelled leave no task"
    tasks = results.figure(GREENROOM, "cancel", "tasks_left", max)
    calls = results.figure(GREENROOM, "cancel", "model_calls_left", max)
    if tasks is None:
        return Verdict(target, "missed", _FAILS)
    evidence = f"{tasks} tasks and {calls} model calls left in the worst run"
    return Verdict(target, "met" if tasks == calls == 0 else "missed", evidence)


def judge(results: Results) -> list[Verdict]:
    return [speed(results), growth(results), cleanliness(results)]


def passes(results: Results) -> bool:
    """Whether Greenroom ran every scenario and missed no target."""
    failed = any(results.failed(GREENROOM, scenario) for scenario in SCENARIOS)
    return not failed and all(verdict.outcome != "missed" for verdict in judge(results))
