"""Everything exported is a promise, so each change to these lists is deliberate."""

import importlib
import inspect
import subprocess
import sys
from pathlib import Path
from types import ModuleType, UnionType

import pytest

import greenroom

EXPORTS = {
    "greenroom": """
        Agent AgentChanged DoubtfulCall ImportRefused SessionExists SessionInfo SessionNotFound
        Anthropic ApprovalClosed ApprovalRequest Blocked Context Decision GreenroomError
        Hooks Image Limits Message ModelError ModelSettings OpenAIChat OpenAIResponses Outcome
        Prices Retry Run RunError RunNotCompleted RunNotFound Runtime RuntimeClosed Session
        SessionBusy StoreError Termination Tool ToolError UnknownAgent Usage open_runtime tool
    """,
    "greenroom.events": """
        CallInDoubt
        ApprovalDecided ApprovalRequested ChildRequested Event LimitReached Replied
        ReplyRejected RunEnded RunStarted TextDelta TextReset ToolFinished ToolProgress
        ToolStarted
    """,
    "greenroom.kernel": """
        Amounts Answer ApprovalError ApprovalRequired ApprovalResult ApprovalSettled Artifact
        Attachments Budget BudgetExceeded BudgetRefused CallProvider CancelOperation
        CancelReason Checkpoint ChildSpawned CompleteRun ConfigureRun Diagnostics Display Done
        Effect EffectFailed Event ExecuteTool Failure FailureKind Fault FaultCode FaultError
        Grant History Image Input Interrupted Kernel Lifecycle Limits Message MessageAdded
        Observation Opaque PreloadHistory Prepared PromptChanged ProposedEffect ProviderError
        ProviderResult Question Reply RequestApproval ResultKind Resume Risk RunFinished
        RunResult SetTimer SpawnChild StartRun Step StopReason SubAgentCompleted Termination
        TimerFired ToolCall ToolGated ToolResult ToolSpec TransactionalKernel Usage Verdict
    """,
    "greenroom.simulation": """
        Call Faults FunctionModel ModelRequest Recording Report ScriptedModel SimulationError
        SimulationFailure Trace TraceEvent always cancel_everywhere cancel_twice_everywhere
        crash_everywhere deadline_everywhere explore random_agent simulate
    """,
    "greenroom.stores": """
        Acquire Append BeginKey Cancel Claim Decide Doubt DuplicateKey EndKey Erase Evict
        Heartbeat Inbox Intend Key KeyState KeyTaken Lease LeaseLost Letter Link Listing
        NotInDoubt Notice OpenApproval OpenDoubt Owner Record Release RunRequest SessionKey
        Settle Store StoreUnavailable StoredChain StoredRun StoredSession Submit Tree Withdraw
        Write check_store ended intent_id linked without_result
    """,
    "greenroom.supervision": """
        ActorState ActorStatistics ActorStopped Child Deadline FairLimiter LimiterStatistics
        Mailbox MailboxStatistics Pool Request Restart RestartPolicy Strategy Supervisor
        TooManyRestarts cleanup_scope
    """,
    "greenroom.actors": "",
    "greenroom.effects": """
        Annotations ApplyPatch Artifact Batch Browser CallResult Chromium CostBudget Custom
        CustomExecutor Display EffectRequest ExecuteCommand ExecutionPolicy FileChange Git
        Harness HttpClient Hunk Idempotency InDoubt Ledger LedgerEntry LocalProcess Mcp
        McpServer MemoryIdempotency Network PolicyAdapter ReadFile Review Risk Ruling Search
        ToolOutput Workspace WriteFile invoke load_mcp_servers open_harness
    """,
}
NAMES = [(module, name) for module, names in EXPORTS.items() for name in names.split()]


def test_every_public_module_is_listed():
    root = Path(greenroom.__file__).resolve().parent.parent
    packages = {path.parent.name for path in root.glob("*/__init__.py")} - {"api"}
    modules = {path.stem for path in root.glob("api/[!_]*.py")}
    assert {"greenroom", *(f"greenroom.{name}" for name in packages | modules)} == set(EXPORTS)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_module_exports_exactly_its_list(name):
    module, expected = importlib.import_module(name), sorted(EXPORTS[name].split())
    assert module.__doc__
    assert sorted(getattr(module, "__all__", [])) == expected
    visible = [
        attribute
        for attribute in dir(module)
        if not attribute.startswith("_") and not isinstance(getattr(module, attribute), ModuleType)
    ]
    assert visible == expected


def test_every_exported_name_and_its_methods_have_docstrings():
    undocumented = []
    for module, name in NAMES:
        value = getattr(importlib.import_module(module), name)
        if isinstance(value, UnionType):  # A union cannot hold one.
            continue
        if not vars(value).get("__doc__", value.__doc__ if inspect.isfunction(value) else None):
            undocumented.append(name)
        for member_name, member in vars(value).items():
            is_code = inspect.isfunction(member) or isinstance(member, property | classmethod)
            if is_code and not member_name.startswith("_") and not member.__doc__:
                undocumented.append(f"{name}.{member_name}")
    assert undocumented == []


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Agnet"):
        _ = greenroom.Agnet


def test_heavy_libraries_load_on_first_use():
    script = """
import sys, greenroom
assert "trio" not in sys.modules
import trio
async def main():
    async with greenroom.open_runtime() as runtime:
        await runtime.session(greenroom.Agent("openai:unused")).history()
trio.run(main)
print(sorted({"cattrs", "click", "httpx2", "pydantic", "rich", "sqlite3"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
