"""An event of every kind that a kernel takes, and a way to have each kind of effect pending."""

from greenroom import kernel as k

TOOLS = (
    k.ToolSpec(name="look"),
    k.ToolSpec(name="pay"),
    k.ToolSpec(name="helper", sub_agent=True),
    k.ToolSpec(name="transfer", handoff=k.HandoffTerms("expert")),
)
FAILURE = k.Failure(k.FailureKind.SERVER, "down")
PAY = k.Capability("tool", "pay")
SCOPE = k.MemoryScope(None, "notes")
RECORD = k.MemoryRecord(id="m", scope=SCOPE, name="tea", content="Green.", description="Drink")
QUERY = k.MemoryQuery(scope=SCOPE, text="tea")
GRAPH = k.Graph(
    nodes=(
        k.Node(name="count", kind=k.NodeKind.REDUCE, function="count"),
        k.Node(name="write", agent="helper", depends_on=("count",)),
    ),
    grants={"helper": ("helper",)},
)
CRITICAL = k.DeliverSignal(signal=k.Signal(id="fire", summary="Fire!", urgency="critical"))

COMMANDS = {
    type(command): command
    for command in (
        k.PreloadHistory(messages=(k.Message("user", "hi"),)),
        k.AddHistoryMessage(message=k.Message("user", "hi")),
        k.DeliverSignal(signal=k.Signal(id="news", summary="It rains.")),
        k.LoadMilestoneContract(phases=(k.Phase("draft"),)),
        k.AddSystemMessage(content="Be kind."),
        k.AddKnowledge(entry=k.Knowledge("Tea is a drink.", key="tea")),
        k.PageIn(entries=(k.Knowledge("So is milk."),)),
        k.RemoveKnowledge(key="tea"),
        k.UpdateTask(update=k.Task(progress="Half way.")),
        k.ForceCompact(),
        k.MountCapability(capability=PAY, lease_turns=2),
        k.UnmountCapability(capability=PAY),
        k.CapabilityCommand(action="pin", capability=PAY),
        k.SkillActivated(name="brew"),
        k.SkillDeactivated(name="brew"),
        k.WriteMemory(record=RECORD),
        k.QueryMemory(query=QUERY),
        k.SubmitWorkflowNodes(arguments_json='{"nodes":[{"name":"more","agent":"helper"}]}'),
    )
}

_ANSWERS = {
    k.PromptChanged: {"instructions": "", "tools": ()},
    k.ProviderResult: {"reply": k.Reply(text="done")},
    k.ProviderError: {"failure": FAILURE},
    k.BudgetRefused: {"budget": k.Budget.TOKENS},
    k.ToolResult: {"text": "found"},
    k.ApprovalRequired: {"arguments_json": "{}"},
    k.ApprovalResult: {"approved": True},
    k.ApprovalError: {"failure": FAILURE},
    k.SubAgentCompleted: {"result": k.RunResult(termination=k.Termination.COMPLETED)},
    k.Interrupted: {"started": True},
    k.HandedOver: {"settings": k.ConfigureRun()},
    k.SpoolResult: {"spool_ref": "kept"},
}


def answer(kind, effect_id):
    """The plainest answer of a kind."""
    return kind(effect_id=effect_id, **_ANSWERS.get(kind, {}))


def make_pending(send, kind):
    """Start a run, and take it to an effect of `kind`. `send(event)` gives a step's effects."""

    def reply(ask, *names):
        calls = tuple(k.ToolCall(name=name) for name in names)
        return send(k.ProviderResult(effect_id=ask.id, reply=k.Reply(text="Well.", calls=calls)))

    send(k.ConfigureRun(tools=TOOLS, model_summaries=kind is k.WriteSummary))
    if kind in (k.ArchivePageOut, k.WriteSummary):
        talk = (k.Message("user", "Why? " * 50), k.Message("assistant", "Because. " * 50))
        send(k.PreloadHistory(messages=talk * 6))
        send(k.ForceCompact())
    is_workflow = kind is k.RunReducer
    effects = send(k.LoadWorkflow(text="go", graph=GRAPH) if is_workflow else k.StartRun(text="go"))
    [first] = effects
    match kind:
        case k.ExecuteTool | k.SpawnChild:
            effects = reply(first, "look", "helper")
        case k.RequestApproval | k.SetTimer:
            _, pay = reply(first, "look", "pay")
            gate = k.ApprovalRequired(effect_id=pay.id, arguments_json="{}", expires_in_ms=10)
            effects = send(gate)
        case k.Preempt:
            effects = send(CRITICAL)
        case k.HandOff:
            effects = reply(first, "transfer")
        case k.EvaluateMilestone:
            send(COMMANDS[k.LoadMilestoneContract])
            effects = reply(first)
        case k.SpoolLargeResult:
            [look] = reply(first, "look")
            effects = send(k.ToolResult(effect_id=look.id, text="x" * 60_000))
        case k.WriteSummary if isinstance(first, k.ArchivePageOut):
            effects = send(answer(k.ArchiveResult, first.id))
        case k.PersistMemory:
            effects = send(COMMANDS[k.WriteMemory])
        case k.SearchMemory:
            effects = send(COMMANDS[k.QueryMemory])
    [effect] = [effect for effect in effects if isinstance(effect, kind)]
    return effect
