"""What a session actor needs from its runtime."""

from attrs import field, frozen

from greenroom.actors._approvals.desk import ApprovalDesk
from greenroom.actors._executors.models import ModelExecutors
from greenroom.actors._executors.tools import ToolExecutor
from greenroom.actors._journal import Journal
from greenroom.actors._runs.live import LiveRuns
from greenroom.effects._host import Host
from greenroom.effects._stores.store import Store


@frozen(kw_only=True, eq=False)
class Services:
    """The shared actors. `owner` names this runtime to the store; `runs` are those it has live."""

    host: Host
    store: Store
    owner: str
    journal: Journal
    models: ModelExecutors
    tools: ToolExecutor
    approvals: ApprovalDesk
    runs: LiveRuns
    ledger_key: bytes | None = field(default=None, repr=False)
