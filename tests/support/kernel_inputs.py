"""Hypothesis strategies for all that a host may tell a kernel."""

from attrs import evolve
from hypothesis import strategies as st

from greenroom import kernel as k
from support import samples

TOOLS = (
    *samples.TOOLS,
    k.ToolSpec(name="skill", meta=True),
    k.ToolSpec(name="retried", sub_agent=True, child=k.ChildTerms(on_failure="retry")),
    k.ToolSpec(name="vital", sub_agent=True, child=k.ChildTerms(on_failure="propagate")),
    k.ToolSpec(name="leave", handoff=k.HandoffTerms("other", "task")),
)
OLD_TURN = (
    k.Message("assistant", calls=(k.ToolCall(name="look", id="old"),)),
    k.Message("tool", "found", call_id="old", tool="look", result=k.ResultKind.OK),
)


def maybe(strategy):
    return st.none() | strategy


def tuples_of(strategy, **sizes):
    return st.lists(strategy, **sizes).map(tuple)


def among(*values):
    return st.sampled_from(values)


texts = among("", "hello", 'é😀"\0', "\ud800", "word " * 150)
arguments = among("{}", '{"n":1}', '{"n":2}')
failures = st.builds(k.Failure, st.sampled_from(k.FailureKind), texts)
rare_failures = among(None, None, samples.FAILURE)
tokens = maybe(st.integers(0, 50))
limits = st.builds(
    k.Limits,
    turns=maybe(st.integers(0, 4)),
    seconds=maybe(among(0.5, 5.0)),
    tokens=maybe(st.integers(0, 500)),
    model_calls=maybe(st.integers(0, 6)),
    tool_calls=maybe(st.integers(0, 4)),
    sub_agents=maybe(st.integers(0, 3)),
    concurrent_sub_agents=maybe(st.integers(0, 2)),
)
calls = st.builds(
    k.ToolCall,
    name=among(*["look", "pay"] * 4, *(tool.name for tool in TOOLS), "read_result", "missing"),
    arguments_json=arguments,
    unfinished=among(*[False] * 7, True),
)
paces = among(
    *(
        k.ToolCall(name="pace", arguments_json=f'{{"next":"{wish}"}}')
        for wish in ("continue", "sleep", "stop")
    )
)
replies = st.builds(
    k.Reply,
    text=texts,
    calls=tuples_of(calls, min_size=1, max_size=4),
    opaque=among((), (k.Opaque(origin="m", kind="r", data="Hm."),)),
    stop=st.sampled_from(k.StopReason),
    input_tokens=tokens,
    output_tokens=tokens,
)
# A child's calls are held to the limits by the host's shared meter, so here it uses only tokens.
child_results = st.builds(
    k.RunResult,
    termination=st.just(k.Termination.COMPLETED) | st.sampled_from(k.Termination),
    usage=st.builds(k.Usage, output_tokens=st.integers(0, 100)),
    failure=maybe(failures),
    submissions=among((), (), (samples.COMMANDS[k.SubmitWorkflowNodes].arguments_json,), ("{}",)),
)
_run = {
    "text": texts,
    "limits": st.just(k.Limits()) | limits,
    "criteria": among((), (), ("It works.",)),
    "grant": among(None, None, k.BudgetGrant("r", tokens=400, sub_agents=1, rounds=2)),
    "wakes": among(*[False] * 7, True),
}
starts = among(
    *[st.builds(k.StartRun, **_run)] * 7,
    st.builds(k.LoadWorkflow, graph=st.just(samples.GRAPH), **_run),
).flatmap(lambda strategy: strategy)

_policy = among(
    k.Policy(vetoed=["look", "helper"]),
    k.Policy(default="ask_user"),
    k.Policy(rules=[k.Rule("l*", "allow")], default="deny"),
    k.Policy(constraints=[k.Constraint("*", "n", max=1)]),
    k.Policy(rate_limits=[k.RateLimit("*", calls=2, seconds=1)]),
)
policies = tuples_of(_policy, max_size=2)
loops = st.builds(
    k.LoopSettings,
    fuse=among(k.RepeatFuse(), k.RepeatFuse(deny_after=1, terminate_after=2)),
    entropy=among(None, k.EntropyWatch(threshold=0.1, cooldown_turns=0, notify_model=True)),
    milestones=among(
        (),
        (k.Phase("one", unlocks=["pay"]), k.Phase("two", attempts=1, when_spent="continue")),
        (k.Phase("one", attempts=1, when_spent="rollback"),),
    ),
    rounds=among(None, k.Rounds(most=3), k.Rounds(most=3, default="sleep")),
    signals=among(k.SignalPolicy(), k.SignalPolicy(queue_max=1, ttl=0.3)),
)
_settings = {
    "instructions": among("", "Be brief."),
    "tools": among(TOOLS, TOOLS[:1]),
    "loop": loops,
    "context": st.builds(k.ContextSettings, window=among(600, 1000, 2000, None)),
    "model_summaries": st.booleans(),
    "policies": policies,
    "skills": among((), (k.SkillSpec(name="brew", allowed_tools=("look",)),)),
    "memory": st.just(k.MemoryPolicy(writes=1, promote_after=1)),
    "recall": st.booleans(),
    "host_effect_retry_attempts": st.integers(0, 1),
    "event_replay_capacity": st.integers(1, 8),
    "completed_effect_replay_capacity": st.integers(1, 8),
}
patches = st.fixed_dictionaries({}, optional=_settings).map(lambda patch: k.ConfigureRun(**patch))

capabilities = among(
    samples.PAY,
    k.Capability("tool", "look"),
    k.Capability("agent", "helper"),
    k.Capability("skill", "brew"),
)
leases = maybe(st.integers(1, 2))
signals = st.builds(
    k.Signal,
    id=among("a", "b"),
    summary=st.just("News."),
    urgency=among("low", "normal", "high", "critical"),
    timestamp_ms=among(0, 1),
    deadline_ms=maybe(st.integers(0, 3000)),
    dedupe_key=among(None, None, "d"),
    coalesce_key=among(None, "c"),
    directive=st.booleans(),
)
commands = st.one_of(
    among(*samples.COMMANDS.values()),
    st.builds(k.PreloadHistory, messages=st.just(OLD_TURN)),
    st.builds(k.DeliverSignal, signal=signals),
    st.builds(k.MountCapability, capability=capabilities, lease_turns=leases),
    st.builds(k.CapabilityCommand, action=among("unmount", "pin"), capability=capabilities),
    st.builds(
        k.SkillActivated, name=st.just("brew"), lease_turns=leases, instructions=among("Boil.")
    ),
)


def answers(effect):
    """The answers that an effect takes. Those that keep a run going come more often."""

    def answer(kind, **fields):
        return st.builds(kind, effect_id=st.just(effect.id), **fields)

    interrupted = answer(k.Interrupted, started=st.booleans(), text=texts)
    # Model calls on the side are held to the limits by the host's meter too.
    unstarted = answer(k.Interrupted, started=st.just(False))
    refused = answer(k.BudgetRefused, budget=st.sampled_from(k.Budget))
    rare = []
    match effect:
        case k.CallProvider():
            last_words = st.builds(k.Reply, text=texts, stop=st.sampled_from(k.StopReason))
            usual = [answer(k.ProviderResult, reply=replies)] * 3
            usual.append(answer(k.ProviderResult, reply=last_words))
            overflow = st.just(k.Failure(k.FailureKind.OVERFLOW, "Too long."))
            rare = [
                answer(k.ProviderResult, reply=replies | last_words, objection=texts),
                answer(k.ProviderResult, reply=st.builds(k.Reply, calls=st.tuples(paces))),
                answer(k.PromptChanged, instructions=texts, tools=st.just(TOOLS)),
                answer(k.ProviderError, failure=overflow | failures),
                refused,
                interrupted,
            ]
        case k.ExecuteTool():
            wait = maybe(st.integers(0, 500))
            gate = answer(k.ApprovalRequired, arguments_json=arguments, expires_in_ms=wait)
            result = answer(k.ToolResult, text=texts, result=st.sampled_from(k.ResultKind))
            usual = [gate, result, answer(k.ToolResult, text=texts, command=commands)]
            undone = result.map(lambda plain: evolve(plain, code="user_interrupt"))
            rare = [refused, interrupted, undone]
        case k.RequestApproval():
            edit = {"arguments_json": maybe(arguments), "standing": st.booleans()}
            usual = [answer(k.ApprovalResult, approved=st.booleans(), reason=maybe(texts), **edit)]
            rare = [answer(k.ApprovalError, failure=failures)] * 2
        case k.SpawnChild():
            usual = [answer(k.SubAgentCompleted, result=child_results)]
            rare = [interrupted, refused]
        case k.Preempt():
            usual = [answer(k.PreemptResult, failure=rare_failures)]
        case k.HandOff():
            usual = [answer(k.HandedOver, settings=patches)]
        case k.EvaluateMilestone():
            usual = [answer(k.MilestoneResult, passed=st.booleans(), failure=rare_failures)]
            rare = [unstarted]
        case k.SpoolLargeResult():
            usual = [answer(k.SpoolResult, spool_ref=st.just("kept"), failure=rare_failures)]
        case k.ArchivePageOut():
            usual = [answer(k.ArchiveResult, failure=rare_failures)]
        case k.WriteSummary():
            usual, rare = [answer(k.SummaryResult, text=texts, failure=rare_failures)], [unstarted]
        case k.PersistMemory():
            usual = [answer(k.MemoryPersistResult, failure=rare_failures)]
        case k.SearchMemory():
            hits = among((), (k.MemoryHit(samples.RECORD, 0.5),))
            usual = [answer(k.MemoryQueryResult, hits=hits, failure=rare_failures)]
        case k.RunReducer():
            usual, rare = [answer(k.ReducerResult, text=texts, failure=rare_failures)], [unstarted]
        case _:
            usual = [answer(k.TimerFired)]
    return st.sampled_from(usual * 6 + rare).flatmap(lambda strategy: strategy)
