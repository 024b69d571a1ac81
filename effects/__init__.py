"""What touches the world: the terms of a contract, the harness, its executors and the ledger."""

from typing import TYPE_CHECKING

from greenroom._lazy import lazy_exports

if TYPE_CHECKING:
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
    from greenroom.effects._harness.opening import open_harness
    from greenroom.effects._harness.rulings import Review, Ruling
    from greenroom.effects._harness.settings import Harness
    from greenroom.effects._outputs.output import ToolOutput
    from greenroom.effects._requests.request import Batch, Custom, EffectRequest
    from greenroom.effects._tools.errors import InDoubt
    from greenroom.effects._tools.policies import ExecutionPolicy, PolicyAdapter
    from greenroom.kernel import Artifact, Display, Risk

__all__ = [
    "ApplyPatch",
    "Artifact",
    "Batch",
    "Browser",
    "Chromium",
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
    "InDoubt",
    "LocalProcess",
    "Mcp",
    "McpServer",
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
    "load_mcp_servers",
    "open_harness",
]

# Loaded on first use, so that nobody pays for an executor that they do not have.
_HOMES = {
    "ApplyPatch": "greenroom.effects._executors.files.requests",
    "Artifact": "greenroom.kernel",
    "Batch": "greenroom.effects._requests.request",
    "Browser": "greenroom.effects._executors.browser.requests",
    "Chromium": "greenroom.effects._executors.browser.executor",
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
    "InDoubt": "greenroom.effects._tools.errors",
    "LocalProcess": "greenroom.effects._executors.commands.local_process",
    "Mcp": "greenroom.effects._executors.mcp.requests",
    "McpServer": "greenroom.effects._executors.mcp.server",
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
    "load_mcp_servers": "greenroom.effects._executors.mcp.config",
    "open_harness": "greenroom.effects._harness.opening",
}

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
