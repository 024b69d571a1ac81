"""What a host may ask at any time, by itself or with a tool's result."""

from collections.abc import Callable
from typing import Any

from greenroom.kernel._conduct.protocol import LoadMilestoneContract
from greenroom.kernel._context import protocol as context
from greenroom.kernel._context.task import Task
from greenroom.kernel._governance import protocol as governance
from greenroom.kernel._loop import memory, results, settings, signals, workflows
from greenroom.kernel._loop.conduct import milestones
from greenroom.kernel._loop.context import compacting, knowing
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import mounts, skills
from greenroom.kernel._memory.protocol import QueryMemory, WriteMemory
from greenroom.kernel._protocol import events
from greenroom.kernel._protocol.effects import ExecuteTool
from greenroom.kernel._signals.protocol import DeliverSignal
from greenroom.kernel._values.messages import ResultKind
from greenroom.kernel._workflows.protocol import SubmitWorkflowNodes

RULES: dict[type, Callable[[Draft, Any], None]] = {
    events.PreloadHistory: settings.preload,
    events.AddHistoryMessage: settings.add_message,
    DeliverSignal: signals.deliver,
    LoadMilestoneContract: milestones.load,
    context.AddSystemMessage: knowing.add_system_message,
    context.AddKnowledge: knowing.add,
    context.PageIn: knowing.page_in,
    context.RemoveKnowledge: knowing.remove,
    context.UpdateTask: knowing.update_task,
    context.ForceCompact: compacting.force,
    governance.MountCapability: mounts.mount,
    governance.UnmountCapability: mounts.unmount,
    governance.CapabilityCommand: mounts.command,
    governance.SkillActivated: skills.activate,
    governance.SkillDeactivated: skills.deactivate,
    WriteMemory: memory.write,
    QueryMemory: memory.query,
    SubmitWorkflowNodes: workflows.keep_submission,
}


def on_tool_result(draft: Draft, effect: ExecuteTool, answer: events.ToolResult) -> None:
    """Record what the tool gave, and do what it asked."""
    call_id, command = effect.call.id, answer.command
    if answer.started:
        results.count_as_started(draft, call_id)
    match command:
        case None:
            results.close_with(draft, call_id, answer)
        case WriteMemory():
            memory.write(draft, command, call_id)
        case QueryMemory():
            memory.query(draft, command, call_id)
        case governance.SkillActivated() if reason := skills.refusal(draft, command):
            results.close_call(draft, call_id, reason, ResultKind.FAILED, "execution_failed")
        case _:
            if isinstance(command, context.UpdateTask):
                run = draft.run
                run.task_before_turn = run.task_before_turn or draft.state.task or Task()
            results.close_with(draft, call_id, answer)
            RULES[type(command)](draft, command)
