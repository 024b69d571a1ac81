"""What touches the world: the terms of a contract, the harness, its executors and the ledger."""

from typing import TYPE_CHECKING

from greenroom._lazy import lazy_exports

if TYPE_CHECKING:
    from greenroom.effects._admission.budgets import CostBudget
    from greenroom.effects._admission.invoking import invoke, open_harness
    from greenroom.effects._admission.results import CallResult
    from greenroom.effects._executors.browser.executor import Chromium
    from greenroom.effects._executors.browser.requests import Browser
    from greenroom.effects._executors.commands.local_process import LocalProcess
    from greenroom.effects._executors.commands.requests import ExecuteCommand
    from greenroom.effects._executors.custom import CustomExecutor
    from greenroom.effects._executors.files.requests import (
        ApplyPatch,
        FileChange,
        Hunk,
        ReadFile,
        Search,
        WriteFile,
    )
    from greenroom.effects._executors.git.requests import Git
    from greenroom.effects._executors.mcp.config import load_mcp_servers
    from greenroom.effects._executors.mcp.requests import Mcp
    from greenroom.effects._executors.mcp.server import McpServer
    from greenroom.effects._executors.network.executor import HttpClient
    from greenroom.effects._executors.network.requests import Network
    from greenroom.effects._executors.workspace import Workspace
    from greenroom.effects._harness.rulings import Review, Ruling
    from greenroom.effects._harness.settings import Harness
    from greenroom.effects._idempotency.stores import MemoryIdempotency
    from greenroom.effects._ledger.entries import LedgerEntry
    from greenroom.effects._ledger.ledger import Ledger
    from greenroom.effects._outputs.output import ToolOutput
    from greenroom.effects._requests.request import Batch, Custom, EffectRequest
    from greenroom.effects._tools.errors import InDoubt
    from greenroom.effects._tools.policies import ExecutionPolicy, PolicyAdapter
    from greenroom.effects._tools.terms import Annotations, Idempotency
    from greenroom.kernel import Artifact, Display, Risk

__all__ = [
    "Annotations",
    "ApplyPatch",
    "Artifact",
    "Batch",
    "Browser",
    "CallResult",
    "Chromium",
    "CostBudget",
    "Custom",
    "CustomExecutor",
    "Display",
    "EffectRequest",
    "ExecuteCommand",
    "ExecutionPolicy",
    "FileChange",
    "Git",
    "Harness",
    "HttpClient",
    "Hunk",
    "Idempotency",
    "InDoubt",
    "Ledger",
    "LedgerEntry",
    "LocalProcess",
    "Mcp",
    "McpServer",
    "MemoryIdempotency",
    "Network",
    "PolicyAdapter",
    "ReadFile",
    "Review",
    "Risk",
    "Ruling",
    "Search",
    "ToolOutput",
    "Workspace",
    "WriteFile",
    "invoke",
    "load_mcp_servers",
    "open_harness",
]

# Loaded on first use, so that nobody pays for an executor that they do not have.
_HOMES = {
    "Annotations": "greenroom.effects._tools.terms",
    "ApplyPatch": "greenroom.effects._executors.files.requests",
    "Artifact": "greenroom.kernel",
    "Batch": "greenroom.effects._requests.request",
    "Browser": "greenroom.effects._executors.browser.requests",
    "CallResult": "greenroom.effects._admission.results",
    "Chromium": "greenroom.effects._executors.browser.executor",
    "CostBudget": "greenroom.effects._admission.budgets",
    "Custom": "greenroom.effects._requests.request",
    "CustomExecutor": "greenroom.effects._executors.custom",
    "Display": "greenroom.kernel",
    "EffectRequest": "greenroom.effects._requests.request",
    "ExecuteCommand": "greenroom.effects._executors.commands.requests",
    "ExecutionPolicy": "greenroom.effects._tools.policies",
    "FileChange": "greenroom.effects._executors.files.requests",
    "Git": "greenroom.effects._executors.git.requests",
    "Harness": "greenroom.effects._harness.settings",
    "HttpClient": "greenroom.effects._executors.network.executor",
    "Hunk": "greenroom.effects._executors.files.requests",
    "Idempotency": "greenroom.effects._tools.terms",
    "InDoubt": "greenroom.effects._tools.errors",
    "Ledger": "greenroom.effects._ledger.ledger",
    "LedgerEntry": "greenroom.effects._ledger.entries",
    "LocalProcess": "greenroom.effects._executors.commands.local_process",
    "Mcp": "greenroom.effects._executors.mcp.requests",
    "McpServer": "greenroom.effects._executors.mcp.server",
    "MemoryIdempotency": "greenroom.effects._idempotency.stores",
    "Network": "greenroom.effects._executors.network.requests",
    "PolicyAdapter": "greenroom.effects._tools.policies",
    "ReadFile": "greenroom.effects._executors.files.requests",
    "Review": "greenroom.effects._harness.rulings",
    "Risk": "greenroom.kernel",
    "Ruling": "greenroom.effects._harness.rulings",
    "Search": "greenroom.effects._executors.files.requests",
    "ToolOutput": "greenroom.effects._outputs.output",
    "Workspace": "greenroom.effects._executors.workspace",
    "WriteFile": "greenroom.effects._executors.files.requests",
    "invoke": "greenroom.effects._admission.invoking",
    "load_mcp_servers": "greenroom.effects._executors.mcp.config",
    "open_harness": "greenroom.effects._admission.invoking",
}

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
