from ._admission.budgets import CostBudget as CostBudget
from ._admission.invoking import invoke as invoke, open_harness as open_harness
from ._admission.results import CallResult as CallResult
from ._executors.browser.executor import Chromium as Chromium
from ._executors.browser.requests import Browser as Browser
from ._executors.commands.local_process import LocalProcess as LocalProcess
from ._executors.commands.requests import ExecuteCommand as ExecuteCommand
from ._executors.custom import CustomExecutor as CustomExecutor
from ._executors.files.requests import (
    ApplyPatch as ApplyPatch,
    FileChange as FileChange,
    Hunk as Hunk,
    ReadFile as ReadFile,
    Search as Search,
    WriteFile as WriteFile,
)
from ._executors.git.requests import Git as Git
from ._executors.mcp.config import load_mcp_servers as load_mcp_servers
from ._executors.mcp.requests import Mcp as Mcp
from ._executors.mcp.server import McpServer as McpServer
from ._executors.network.executor import HttpClient as HttpClient
from ._executors.network.requests import Network as Network
from ._executors.workspace import Workspace as Workspace
from ._harness.rulings import Review as Review, Ruling as Ruling
from ._harness.settings import Harness as Harness
from ._idempotency.stores import MemoryIdempotency as MemoryIdempotency
from ._ledger.entries import LedgerEntry as LedgerEntry
from ._ledger.ledger import Ledger as Ledger
from ._outputs.output import Artifact as Artifact, Display as Display, ToolOutput as ToolOutput
from ._requests.request import (
    Batch as Batch,
    Custom as Custom,
    EffectRequest as EffectRequest,
    Risk as Risk,
)
from ._tools.errors import InDoubt as InDoubt
from ._tools.policies import ExecutionPolicy as ExecutionPolicy, PolicyAdapter as PolicyAdapter
from ._tools.terms import Annotations as Annotations, Idempotency as Idempotency
