"""The settings of a runtime."""

from attrs import field, frozen

from greenroom.actors._agents.roster import Roster
from greenroom.actors._approvals.requests import Approver
from greenroom.actors._runs import tracing
from greenroom.actors._runs.caller import DepsFactory
from greenroom.effects._ledger.entries import checked_key
from greenroom.effects._options import checked_count
from greenroom.effects._seconds import checked_seconds


@frozen(kw_only=True)
class Options:
    """What `open_runtime` was given, apart from the store."""

    roster: Roster
    deps: DepsFactory | None = None
    approve: Approver | None = None
    grace: float = 30.0
    threads: int = 64
    lease: float = 20.0
    unload_after: float | None = 1.0
    ledger_key: bytes | None = field(default=None, repr=False)
    tracer: tracing.Tracer | None = field(factory=lambda: tracing.installed)

    def __attrs_post_init__(self) -> None:
        if self.deps is not None and not callable(self.deps):
            raise TypeError(
                "open_runtime(deps=) takes a function fn(tenant, metadata) that builds deps. "
                "To pass the deps themselves, use session.run(deps=...)."
            )
        if self.approve is not None and not callable(self.approve):
            raise TypeError("approve= takes a function, such as `lambda request: True`.")
        if checked_seconds("grace", self.grace) is None:
            raise ValueError("grace=None: give a number of seconds, so that closing always ends.")
        if not checked_seconds("lease", self.lease) or self.lease < 1:
            raise ValueError(f"lease={self.lease!r}: give a number of seconds from 1 up.")
        checked_seconds("unload_after", self.unload_after)
        checked_key("ledger_key", self.ledger_key)
        checked_count("threads", self.threads, most=512)
