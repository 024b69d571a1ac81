"""Whether Greenroom meets its targets."""

from typing import Literal, NamedTuple

from harness.catalogue import GREENROOM, PEERS, SCENARIOS, Peer
from harness.measures import MEASURES, Measure
from harness.results import Results


class Verdict(NamedTuple):
    outcome: Literal["met", "missed", "not judged"]
    ratio: float | None = None
    """Greenroom's figure over its rival's."""


def judge(results: Results, measure: Measure) -> Verdict:
    """The verdict on a measure that has a target."""
    bound, times, against = measure.target
    ours = results.figure(GREENROOM, measure)
    if ours is None:
        return Verdict("missed" if results.failure(GREENROOM, measure.scenario) else "not judged")

    def holds(figure: float) -> bool:
        return figure >= times if bound == "at least" else figure <= times

    if against is None:
        return Verdict("met" if holds(ours) else "missed")
    figures = [results.figure(peer, measure) for peer in _rivals(results, measure)]
    best = max(filter(None, figures), default=None)
    if best is None:
        return Verdict("not judged")
    if not holds(ours / best):
        return Verdict("missed", ours / best)
    # A peer that has no figure might have been the fastest.
    return Verdict("not judged" if None in figures else "met", ours / best)


def passes(results: Results) -> bool:
    """Whether Greenroom failed no scenario and missed no target."""
    failed = any(results.failure(GREENROOM, scenario) for scenario in SCENARIOS)
    outcomes = [judge(results, measure).outcome for measure in MEASURES if measure.target]
    return not failed and "missed" not in outcomes


def _rivals(results: Results, measure: Measure) -> list[Peer]:
    if measure.target.against != "fastest":
        return [PEERS[measure.target.against]]
    return [
        peer for peer in results.peers if peer.is_rival and peer.takes_part_in(measure.scenario)
    ]
