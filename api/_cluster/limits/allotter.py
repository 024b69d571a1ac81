"""Divides each limit among the workers that want some of it.

A worker reports all that it has and wants, and is told what it may have. A quota that was lowered
is given to another only once its worker has reported the lower figure. So a lost message does no
harm, and the reports rebuild an allotter that was restarted.
"""

from collections.abc import Mapping

from attrs import evolve, frozen

_TURN_SECONDS = 0.5


@frozen(kw_only=True)
class Demand:
    """Of a `limit`, a worker `wants` so many, and `holds` so many in use or in its quota."""

    limit: int
    holds: int
    wants: int


@frozen(kw_only=True)
class Report:
    """It counts for `lease` seconds. `pauses` are the seconds that providers have asked for."""

    worker: str
    lease: float
    demands: Mapping[str, Demand]
    pauses: Mapping[str, float]


@frozen(kw_only=True)
class Grant:
    """A worker's `quotas`, and the seconds that are left of everybody's `pauses`."""

    quotas: Mapping[str, int]
    pauses: Mapping[str, float]


class Allotter:
    """One that was `restarted_at` raises no quota until those of its last life have run out."""

    def __init__(self, *, restarted_at: float | None = None) -> None:
        self._restarted_at = restarted_at
        self._demands: dict[str, dict[str, Demand]] = {}
        self._silent_at: dict[str, float] = {}
        self._paused_until: dict[str, float] = {}

    def answer(self, report: Report, now: float) -> Grant:
        """Take a report in place of its worker's last."""
        for worker in [worker for worker, at in self._silent_at.items() if at <= now]:
            del self._silent_at[worker], self._demands[worker]
        self._silent_at[report.worker] = now + report.lease
        demands = self._demands[report.worker] = dict(report.demands)
        quotas = {key: self._quota(report, key, now) for key in demands}
        for key, quota in quotas.items():
            demands[key] = evolve(demands[key], holds=max(quota, demands[key].holds))
        return Grant(quotas=quotas, pauses=self._pauses(report.pauses, now))

    def _quota(self, report: Report, key: str, now: float) -> int:
        rivals = {worker: each[key] for worker, each in self._demands.items() if key in each}
        limit = min(demand.limit for demand in rivals.values())
        wants = {worker: demand.wants for worker, demand in rivals.items()}
        share = _dealt(limit, wants, turn=int(now / _TURN_SECONDS))[report.worker]
        own = rivals.pop(report.worker)
        if self._restarted_at is not None and now < self._restarted_at + report.lease:
            share = min(share, own.holds)
        return max(0, min(share, limit - sum(demand.holds for demand in rivals.values())))

    def _pauses(self, asked: Mapping[str, float], now: float) -> dict[str, float]:
        until = self._paused_until
        for key, seconds in asked.items():
            until[key] = max(until.get(key, now), now + seconds)
        self._paused_until = {key: at for key, at in until.items() if at > now}
        return {key: at - now for key, at in self._paused_until.items()}


def _dealt(limit: int, wants: Mapping[str, int], *, turn: int) -> dict[str, int]:
    """Equal shares, but none above what is wanted. What does not divide goes round by turns."""
    shares = dict.fromkeys(wants, 0)
    while limit and (short := sorted(each for each in wants if shares[each] < wants[each])):
        first, helping = turn % len(short), max(1, limit // len(short))
        for worker in short[first:] + short[:first]:
            given = min(helping, wants[worker] - shares[worker], limit)
            shares[worker] += given
            limit -= given
    return shares
