"""What a session actor needs from its runtime."""

from attrs import field, frozen

from greenroom.actors._approvals.desk import ApprovalDesk
from greenroom.actors._bells import Bells
from greenroom.actors._budgets.treasury import Treasury
from greenroom.actors._executors.models import ModelExecutors
from greenroom.actors._executors.tools import ToolExecutor
from greenroom.actors._journal import Journal
from greenroom.actors._messages.office import PostOffice
from greenroom.actors._owners import Owners
from greenroom.actors._runs.live import LiveRuns
from greenroom.actors._sessions.placement import Placement
from greenroom.effects._host import Host
from greenroom.effects._stores.store import Store
from greenroom.supervision import Pool


@frozen(kw_only=True, eq=False)
class Services:
    """The shared actors. `runs` are those that are live here.

    A tree that only waits is unloaded after `unload_after` seconds, or never for None.
    """

    host: Host
    store: Store
    owners: Owners
    bells: Bells
    alarms: Pool
    journal: Journal
    models: ModelExecutors
    tools: ToolExecutor
    approvals: ApprovalDesk
    runs: LiveRuns
    treasury: Treasury
    post: PostOffice
    placement: Placement | None = None
    unload_after: float | None = None
    ledger_key: bytes | None = field(default=None, repr=False)
