"""A run that follows a graph where another would ask its model. Each launch is one effect."""

import msgspec
from attrs import evolve

from greenroom.kernel._loop import limits, preemption
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._protocol import events
from greenroom.kernel._protocol.effects import SpawnChild
from greenroom.kernel._protocol.observations import ChildSpawned
from greenroom.kernel._values.budgets import ONE_SUB_AGENT
from greenroom.kernel._values.endings import (
    NodeOutput,
    NodeResult,
    NodeStatus,
    RunResult,
    Termination,
)
from greenroom.kernel._values.messages import Message, ToolCall
from greenroom.kernel._workflows import protocol
from greenroom.kernel._workflows.documents import read_submission
from greenroom.kernel._workflows.engine import Engine
from greenroom.kernel._workflows.graph import check_graph, check_size
from greenroom.kernel._workflows.launches import AgentLaunch, FunctionLaunch
from greenroom.kernel._workflows.outputs import merged
from greenroom.kernel._workflows.progress import Attempt, Progress
from greenroom.kernel._workflows.protocol import ReducerResult, RunReducer
from greenroom.kernel._workflows.summary import summarise

_NOTHING = NodeOutput("")


def flaw_in(event: events.LoadWorkflow) -> str | None:
    """Why the graph cannot run, if it cannot."""
    try:
        check_graph(event.graph)
    except ValueError as error:
        return str(error)
    return None


def load(draft: Draft, event: events.LoadWorkflow) -> None:
    """Give the run that has just begun its graph."""
    if event.wakes:  # It has no model to show a signal to.
        draft.run.ending = Ending(Termination.COMPLETED)
        return
    engine = Engine.begin(event.graph, event.text)
    draft.run.workflow = engine.progress
    _report(draft, engine)


def advance(draft: Draft, progress: Progress) -> None:
    """Fill the free slots. When nothing runs or can start, the run ends."""
    run, engine = draft.run, Engine(progress)
    spent = limits.spent_by_workflow(draft)
    engine.out_of = None if spent is None else limits.TERMINATIONS[spent]
    while launch := engine.next_launch(run.limits.concurrent_sub_agents):
        _report(draft, engine)
        _ask(draft, launch)
        progress.waited_before[launch.label] = run.waited_ms
    if spent is not None and engine.has_refused:
        limits.note_spent(draft, spent)
    _report(draft, engine)
    if progress.fatal is not None:
        preemption.request(draft)
    if not draft.state.awaits_host:
        run.ending = Ending(Termination.COMPLETED)


def finish(
    draft: Draft, progress: Progress, ending: Ending
) -> tuple[Ending, tuple[NodeResult, ...]]:
    """End the nodes that are left. Unless it was cancelled, the run ends as they have it."""
    engine = Engine(progress)
    engine.halt()
    _report(draft, engine)
    summary = summarise(progress)
    draft.observe(protocol.WorkflowCompleted(statuses=tuple(n.status for n in summary.nodes)))
    if ending.termination is Termination.COMPLETED:
        ending = Ending(summary.termination, summary.failure)
    if summary.text:
        draft.run.text = summary.text
        draft.add_message(Message("assistant", summary.text))
    return ending, summary.nodes


def on_answer(
    draft: Draft, progress: Progress, effect: SpawnChild | RunReducer, answer: events.Answer
) -> None:
    """Settle a launch, however it ended."""
    run, engine = draft.run, Engine(progress)
    label = effect.label if isinstance(effect, RunReducer) else effect.call.id
    author = effect.function if isinstance(effect, RunReducer) else effect.call.name
    waited_before = progress.waited_before.pop(label)
    match answer:
        case events.SubAgentCompleted(result=result):
            run.usage += result.usage + ONE_SUB_AGENT if answer.started else result.usage
            # Waits that follow one another add up, and those side by side do not.
            run.waited_ms = max(run.waited_ms, waited_before + result.waited_ms)
            output = _output_of(result, author, progress)
            attempt = Attempt(output, result.termination, result.failure, answer.started)
            if result.submissions and attempt.status is not NodeStatus.FAILED:
                attempt = _submit(draft, engine, label, author, result.submissions) or attempt
        case ReducerResult(failure=None):
            attempt = Attempt(NodeOutput(answer.text, author, answer.structured))
        case ReducerResult():
            attempt = Attempt(_NOTHING, Termination.ERROR, answer.failure)
        case events.BudgetRefused(budget=budget):
            limits.note_spent(draft, budget)
            attempt = Attempt(_NOTHING, limits.TERMINATIONS[budget])
        case _:
            attempt = Attempt(_NOTHING, Termination.USER_ABORT)
    engine.finish(label, attempt)
    _report(draft, engine)


def keep_submission(draft: Draft, event: protocol.SubmitWorkflowNodes) -> None:
    """In a node's own kernel, keep a batch for the run's result."""
    if draft.state.run is None:
        draft.reject(event.kind, "no run is in progress")
    else:
        draft.run.submissions += (event.arguments_json,)


def _output_of(result: RunResult, author: str, progress: Progress) -> NodeOutput:
    if finals := [node for node in result.nodes if node.final]:
        output = merged(finals, author)
        return evolve(output, patch=output.patch + result.patch)
    # The closing reply of an agent that reached a limit need not be of its type.
    is_json = author in progress.graph.typed and result.termination is Termination.COMPLETED
    return NodeOutput(result.text, author, structured=is_json, patch=result.patch)


def _submit(
    draft: Draft, engine: Engine, label: str, agent: str, batches: tuple[str, ...]
) -> Attempt | None:
    """Add all the batches or none. The launch then fails, since its work would be lost."""
    progress = engine.progress
    try:
        read = [read_submission(each, progress.graph.grants.get(agent, ())) for each in batches]
        check_size(progress.size + sum(map(len, read)), progress.graph.max_nodes)
    except ValueError as error:
        draft.observe(protocol.NodesRejected(submitter=label, reason=str(error)))
        return Attempt.refused(f"The nodes that it submitted were rejected. {error}")
    for number, nodes in enumerate(read, 1):
        prefix = f"{label}/" if number == 1 else f"{label}/{number}/"
        base = engine.submit(label, nodes, prefix)
        names = tuple(prefix + node.name for node in nodes)
        draft.observe(protocol.WorkflowNodesSubmitted(submitter=label, nodes=names, base=base))
    return None


def _ask(draft: Draft, launch: AgentLaunch | FunctionLaunch) -> None:
    id, label = draft.next_effect_id(), launch.label
    if isinstance(launch, FunctionLaunch):
        draft.ask(
            RunReducer(id=id, function=launch.function, arguments=launch.arguments, label=label)
        )
        return
    arguments_json = msgspec.json.encode({"task": launch.task}).decode()
    call = ToolCall(id=label, name=launch.agent, arguments_json=arguments_json)
    spawn = SpawnChild(id=id, call=call, terms=launch.terms)
    draft.ask(spawn)
    draft.observe(ChildSpawned(spawn=spawn))


def _report(draft: Draft, engine: Engine) -> None:
    draft.observations += engine.news
    engine.news.clear()
