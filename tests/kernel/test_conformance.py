"""The kernel against traces recorded from DeepStrike 0.2.45.

Every recorded field is compared but the observations, of which each kernel has its own. A step
agrees with the record, or is in `DIFFERENCES`, or needs something that `NOT_BUILT` names.
"""

from collections import Counter
from itertools import product
from typing import get_args

import msgspec
import pytest
from attrs import frozen

from greenroom import kernel as k
from greenroom.kernel import (
    ApprovalError,
    ApprovalRequired,
    CancelOperation,
    CancelReason,
    CompleteRun,
    ConfigureRun,
    Done,
    ExecuteTool,
    FaultError,
    Input,
    Interrupted,
    Limits,
    Message,
    PreloadHistory,
    ProviderResult,
    Reply,
    Resume,
    StartRun,
    ToolCall,
    TransactionalKernel,
)
from support import samples
from support.reference import load, needs_reference_data
from support.samples import FAILURE, TOOLS

pytestmark = needs_reference_data

SCENARIOS = {s["name"]: s for s in load("kernel-protocol.json", {"scenarios": []})["scenarios"]}
LIFECYCLE = load("kernel-lifecycle.json", {})


@frozen
class Difference:
    """`ours` holds our value of each field that differs, by (scenario, step) or (state, event)."""

    decision: int
    reason: str
    ours: dict


def cells(states, events, verdict):
    return {cell: {"verdict": verdict} for cell in product(states, events)}


def at_step(number, **others):
    """The fields that move when a step with an effect has another number than it had."""
    effect_id = f"op:step:{number}:effect:0"
    return {"step_seq": number, "effect_id": effect_id, "journal_len": number, **others}


ENDED = ["completed", "cancelled", "failed"]
PATCHES = {
    "set_tools": ConfigureRun(tools=TOOLS),
    "set_available_skills": ConfigureRun(skills=(k.SkillSpec(name="brew"),)),
    "set_stable_core_tools": ConfigureRun(stable_core_tools=("look",)),
    "set_memory_enabled": ConfigureRun(tools=(k.ToolSpec(name="memory", meta=True),)),
    "set_knowledge_enabled": ConfigureRun(tools=(k.ToolSpec(name="knowledge", meta=True),)),
    "set_plan_tool_enabled": ConfigureRun(tools=(k.ToolSpec(name="update_plan", meta=True),)),
    "set_tokenizer": ConfigureRun(),  # It does nothing in the reference either.
    "load_governance_policy": ConfigureRun(policies=(k.Policy(default="deny"),)),
    "set_knowledge_budget": ConfigureRun(context=k.ContextSettings(knowledge_share=0.5)),
    "set_criteria_gate": ConfigureRun(loop=k.LoopSettings(criteria_gate=False)),
    "set_repeat_fuse": ConfigureRun(loop=k.LoopSettings(fuse=k.RepeatFuse(deny_after=2))),
    "set_entropy_watch": ConfigureRun(loop=k.LoopSettings(entropy=k.EntropyWatch())),
    "set_memory_policy": ConfigureRun(memory=k.MemoryPolicy(top_k=1)),
    "set_resource_quota": ConfigureRun(memory=k.MemoryPolicy(writes=1)),
}
EARLY_PATCHES = {
    "configure_run": ConfigureRun(tools=TOOLS),
    "set_signal_policy": ConfigureRun(loop=k.LoopSettings(signals=k.SignalPolicy(queue_max=1))),
}
COMMANDS = {command.kind: command for command in samples.COMMANDS.values()}
SETTINGS = [*PATCHES, *COMMANDS.keys() - {"deliver_signal", "submit_workflow_nodes"}]
ANSWERS = {answer.kind: answer for answer in get_args(k.Answer)}
AWAITED_BY = {
    "provider_result": k.CallProvider,
    "provider_error": k.CallProvider,
    "tool_results": k.ExecuteTool,
    "approval_result": k.RequestApproval,
    "sub_agent_completed": k.SpawnChild,
    "preempt_result": k.Preempt,
    "milestone_result": k.EvaluateMilestone,
    "large_result_spool_result": k.SpoolLargeResult,
    "page_out_archive_result": k.ArchivePageOut,
    "memory_persist_result": k.PersistMemory,
    "memory_query_result": k.SearchMemory,
}
WAITS = ["approval_result", "sub_agent_completed"]
ACCEPTED = {"outcome": "accepted", "fault": None}

DIFFERENCES = [
    Difference(
        2,
        "During a run an answer is judged by whether its effect is pending, not by the state.",
        cells(["running"], ["approval_result", "preempt_result"], "accepted")
        | cells(["suspended"], AWAITED_BY.keys() - WAITS, "unexpected_effect_result"),
    ),
    Difference(
        2,
        "Nothing is spooled or archived before a run, so no such answer is awaited.",
        cells(
            ["configured"],
            ["large_result_spool_result", "page_out_archive_result"],
            "invalid_lifecycle",
        ),
    ),
    Difference(
        4,
        "Settings and context are accepted in every live state.",
        cells(["running"], EARLY_PATCHES, "accepted")
        | cells(["suspended"], [*EARLY_PATCHES, *SETTINGS], "accepted")
        | {("approval_round_trip", 4): {**ACCEPTED, "step_seq": 5, "journal_len": 5}},
    ),
    Difference(
        5,
        "A kernel is a session: after one run it can be set up for the next, and start it.",
        cells(ENDED, ["start_run", *EARLY_PATCHES, *SETTINGS], "accepted"),
    ),
    Difference(
        23,
        "A workflow is a run of its own, in a child session if an agent starts it.",
        cells(["created", "configured", *ENDED], ["load_workflow"], "accepted")
        | cells(["running"], ["load_workflow"], "invalid_lifecycle"),
    ),
    Difference(
        21,
        "A node submits to its own kernel. With no run, that reports a rejection, not a fault.",
        cells(["created", "configured", *ENDED], ["submit_workflow_nodes"], "accepted"),
    ),
    Difference(
        17,
        "A signal that comes before the first run waits for it, as one between runs does.",
        cells(["created", "configured"], ["deliver_signal"], "accepted"),
    ),
    Difference(
        17,
        "A critical signal has the host stop its work first. That answer takes a step.",
        {
            ("superseded_provider_call", 2): at_step(3),
            ("superseded_provider_call", 3): {"step_seq": 4, "journal_len": 3},
            ("superseded_provider_call", 4): at_step(4),
        },
    ),
    Difference(
        5,
        "Cancel is accepted in every live state, so before the first run too.",
        cells(["created", "configured"], ["cancel_operation"], "accepted")
        | {
            ("cancel_before_start", 1): {
                **ACCEPTED,
                "effects": ["done"],
                "effect_id": "op:step:1:effect:0",
                "termination": "user_abort",
                "lifecycle": "cancelled",
                "journal_len": 1,
            },
            ("cancel_before_start", 2): {"step_seq": 2, "lifecycle": "cancelled", "journal_len": 2},
            ("cancel_before_start", 3): {
                "outcome": "replayed",
                "fault": None,
                "step_seq": 1,
                "effects": ["done"],
                "effect_id": "op:step:1:effect:0",
                "termination": "user_abort",
                "lifecycle": "cancelled",
                "journal_len": 3,
            },
        },
    ),
    Difference(
        7,
        "A snapshot holds a checkpoint, not a journal to replay, so a repeated id cannot spoil it.",
        {("replay_window_eviction", 6): {"outcome": "ok", "fault": None}},
    ),
    Difference(
        7,
        "There is no journal to overflow: no run is too long to store or cancel.",
        {
            ("journal_overflow", 5): {"journal_len": 3},
            ("journal_overflow", 6): {"outcome": "ok", "fault": None, "journal_len": 3},
            ("journal_overflow", 7): {
                "outcome": "prepared",
                "fault": None,
                "token": True,
                "effects": ["done"],
                "effect_id": "op:step:4:effect:0",
                "termination": "user_abort",
                "journal_len": 3,
            },
            # The cancel that we took in step 7 is still staged.
            ("journal_overflow", 8): {
                "outcome": "fault",
                "fault": "transaction_conflict",
                "journal_len": 3,
            },
        },
    ),
    Difference(
        14,
        "Only offered tools run. These scenarios offer none, so the model is told and asked again.",
        {
            ("duplicate_result", 2): {"effects": ["call_provider"]},
            ("duplicate_result", 3): {"effects": ["call_provider"]},
            ("snapshot_round_trip", 2): {"effects": ["call_provider"]},
            ("snapshot_round_trip", 6): {"effects": ["call_provider"]},
            ("snapshot_round_trip", 7): {
                "outcome": "fault",
                "fault": "unexpected_effect_result",
                "effects": [],
                "effect_id": None,
                "journal_len": 3,
            },
        },
    ),
    Difference(
        30,
        "Validate, then ask: the host's approval_required takes a step, and later ones move up.",
        {
            ("approval_round_trip", 3): at_step(4),
            ("approval_round_trip", 5): at_step(6),
            ("approval_round_trip", 6): at_step(7),
        },
    ),
]

# The recorded events that have no counterpart to send.
NOT_BUILT = {
    "Limits come with each run, and do not change during it.": ["set_scheduler_budget"],
    "Every child is one spawn_child effect, by decision 23.": [
        "spawn_sub_agent",
        "submit_workflow",
        "workflow_spawn_result",
    ],
}
LACKING = {name for names in NOT_BUILT.values() for name in names}

# These steps refuse a bad snapshot_input_limit, a setting that decision 7 removes.
NOT_COMPARED = {("config_is_atomic", 5), ("input_size_limit", 4)}

EXPECTED = {place: ours for each in DIFFERENCES for place, ours in each.ours.items()}


def note(text="note"):
    return PreloadHistory(messages=(Message("user", text),))


def calling(*names):
    return Reply(calls=tuple(ToolCall(name=name) for name in names))


def cancel_of(reason, ids):
    outcomes = tuple(Interrupted(effect_id=id, started=True) for id in ids)
    return CancelOperation(reason=CancelReason(reason), outcomes=outcomes)


def our_event(name, effect_id):
    """Our event for a recorded one that has no remark."""
    if name in ANSWERS:
        return samples.answer(ANSWERS[name], effect_id)
    return {
        **PATCHES,
        **EARLY_PATCHES,
        **COMMANDS,
        "start_run": StartRun(text="go"),
        "load_workflow": k.LoadWorkflow(text="go", graph=samples.GRAPH),
        "resume": Resume(),
        "complete_run": CompleteRun(),
        "cancel_operation": CancelOperation(),
    }[name]


def our_patch(settings):
    """Raises ValueError, since our groups of settings are checked as they are made."""
    context, loop, patch = {}, {}, {}
    for name, value in settings.get("reliability", settings).items():
        match name:
            case "provider_recovery_attempts":
                context["overflow_retries"] = value
            case "spool_threshold_bytes":
                context["spool_bytes"] = value
            case "knowledge_budget_ratio":
                context["knowledge_share"] = value
            case "prompt_budget":
                context |= {"window": 128_000, "reserve": sum(value.values())}
            case "repeat_fuse":
                loop["fuse"] = k.RepeatFuse(**value)
            case "entropy_watch":
                loop["entropy"] = k.EntropyWatch(**value)
            case "signal_policy":
                loop["signals"] = k.SignalPolicy(queue_max=value["queue_max"])
            case "resource_quota":
                writes, window_ms = value["memory_writes_per_window"]
                patch["memory"] = k.MemoryPolicy(writes=writes, write_seconds=window_ms / 1000)
            case "budget_grant":
                k.BudgetGrant(**value)  # A run carries it.
            case _:
                patch[name] = value
    return ConfigureRun(context=k.ContextSettings(**context), loop=k.LoopSettings(**loop), **patch)


def our_remarked_event(name, remark, effect_id):
    """Our event for a recorded one, as its remark describes it. An unknown remark is an error."""
    tool_call = ProviderResult(effect_id=effect_id, reply=calling("look"))
    plain = our_event(name, effect_id)
    if remark == "attempt=0":  # The nearest number that a signal of ours has.
        return k.DeliverSignal(signal=k.Signal(id="news", summary="It rains.", count=0))
    failed = k.SpoolResult if name == "large_result_spool_result" else ApprovalError
    return {
        None: plain,
        "text only": plain,
        "late result": plain,
        "approve k1": plain,
        "same payload, different observed_at_ms": plain,
        "inner operation_id differs": plain,  # Ours has no inner id, so the envelope's differs.
        "default_action ask_user": ConfigureRun(
            tools=TOOLS, policies=(k.Policy(default="ask_user"),)
        ),
        "urgency critical": samples.CRITICAL,
        "60000-byte output": k.ToolResult(effect_id=effect_id, text="x" * 60_000),
        "neither spool_ref nor error": k.SpoolResult(effect_id=effect_id),
        "budget_grant r": plain,  # This grant limits nothing; it only adds an observation.
        "snapshot_input_limit=2": ConfigureRun(),
        "one tool call k1": tool_call,
        "one tool call k2": tool_call,
        "different result": ProviderResult(effect_id=effect_id, reply=Reply(text="other")),
        "different payload": note("other"),
        "300-byte payload": note("x" * 300),
        "error": failed(effect_id=effect_id, failure=FAILURE),
        "event_replay_capacity=1": ConfigureRun(event_replay_capacity=1),
        "completed_effect_replay_capacity=1": ConfigureRun(
            tools=TOOLS, completed_effect_replay_capacity=1
        ),
        "host_effect_retry_attempts=1": ConfigureRun(tools=TOOLS, host_effect_retry_attempts=1),
        "max_input_bytes=256": ConfigureRun(max_input_bytes=256),
        "max_input_bytes=256 in an input larger than that": ConfigureRun(
            max_input_bytes=256, instructions="x" * 300
        ),
        "user, calls [b,a]": cancel_of("user", "ba"),
        "user, calls [a,b,a]": cancel_of("user", "aba"),
        "user, calls [a]": cancel_of("user", "a"),
        "deadline, calls [a,b]": cancel_of("deadline", "ab"),
        "host_shutdown": cancel_of("host_shutdown", ""),
        "empty call id": cancel_of("user", [""]),
    }[remark]


def tampered(snapshot, remark):
    """The snapshot with the nearest edit to the recorded one that our format allows."""
    document = msgspec.json.decode(snapshot)
    state = document["body"]["checkpoint"]["state"]
    inputs = document["body"]["windows"]["by_event"]
    match remark:
        case "snapshot_version=1":
            document["snapshot_version"] = 1
        case "next_step_seq+1":
            state["step_seq"] += 1
        case "lifecycle=completed":
            del state["run"]
            state["last_termination"] = "completed"
        case "last input dropped":
            inputs.popitem()
        case "input repeated":
            inputs["again"] = inputs["e2"]
        case "max_total_tokens with leading zero":
            return snapshot.replace(b'"step_seq":', b'"step_seq":0')
        case _:
            assert remark in (None, "unmodified")
    return msgspec.json.encode(document)


def in_their_words(step):
    first = step.effects[0] if step.effects else None
    return {
        "fault": step.fault and step.fault.code,
        "step_seq": step.step_seq,
        "effects": [effect.kind for effect in step.effects],
        "effect_id": first and first.id,
        "termination": first.result.termination if isinstance(first, Done) else None,
    }


class Player:
    """Plays a scenario's steps on our kernel, and reports each in the record's terms."""

    def __init__(self, scenario):
        self.kernel = TransactionalKernel()
        self.limits = Limits(turns=scenario.get("budget", {}).get("max_turns", 25))
        self.our_effect_ids = {}
        self.first_inputs = {}
        self.first_answers = {}
        self.token = self.saved = None

    def play(self, recorded):
        try:
            seen = getattr(self, recorded["do"])(recorded) or {"outcome": "ok"}
        except FaultError as error:
            seen = {"outcome": "fault", "fault": error.fault.code}
        if their_id := recorded["observed"].get("effect_id"):
            self.our_effect_ids[their_id] = seen["effect_id"]
        figures = self.kernel.diagnostics()
        return seen | {"lifecycle": figures.lifecycle, "journal_len": figures.accepted_inputs}

    def step(self, recorded):
        fresh = self.kernel.diagnostics().next_step_seq
        try:
            input = self.input_for(recorded)
        except ValueError:  # The input cannot even be made, which we count as the same refusal.
            return {"outcome": "fault", "fault": "invalid_config", "step_seq": fresh}
        step = self.kernel.step(input)
        match step.effects:
            case [k.Preempt(id=effect_id)]:
                stopped = k.PreemptResult(effect_id=effect_id)
                step = self.kernel.step(Input(operation_id="op", event_id="stop", event=stopped))
            case [ExecuteTool(ask=str(), id=effect_id)]:
                gate = ApprovalRequired(effect_id=effect_id, arguments_json="{}")
                step = self.kernel.step(Input(operation_id="op", event_id="gate", event=gate))
        outcome = "fault" if step.fault else "replayed" if step.step_seq < fresh else "accepted"
        return {"outcome": outcome, **in_their_words(step)}

    def prepare(self, recorded):
        prepared = self.kernel.prepare(self.input_for(recorded))
        self.token = prepared.token or self.token
        seen = {"outcome": prepared.status, "token": prepared.token is not None}
        return seen | in_their_words(prepared.step)

    def commit(self, recorded):
        self.kernel.commit(self.token_for(recorded))

    def abort(self, recorded):
        self.kernel.abort(self.token_for(recorded))

    def snapshot(self, recorded):
        self.saved = self.kernel.snapshot()

    def restore(self, recorded):
        self.kernel = TransactionalKernel.restore(tampered(self.saved, recorded.get("with")))

    def token_for(self, recorded):
        return {None: self.token, "wrong token": "wrong"}[recorded.get("with")]

    def input_for(self, recorded):
        remark, event_id = recorded.get("with"), recorded["event_id"]
        if remark == "byte-identical resend":
            return self.first_inputs[event_id]
        operation_id = "other" if remark == "inner operation_id differs" else "op"
        input = Input(
            version=recorded.get("version", 2),
            operation_id=recorded.get("operation_id", operation_id),
            event_id=event_id,
            observed_at_ms=int(remark == "same payload, different observed_at_ms"),
            event=self.event_for(recorded),
        )
        self.first_inputs.setdefault(event_id, input)
        return input

    def event_for(self, recorded):
        name, remark = recorded["event"], recorded.get("with")
        effect_id = self.our_effect_ids.get(recorded.get("answers"), "unknown")
        if name == "start_run":
            return StartRun(text="go", limits=self.limits)
        if isinstance(remark, dict):
            return our_patch(remark)
        if remark in ("same result", "same result as e3"):
            return self.first_answers[effect_id]
        event = our_remarked_event(name, remark, effect_id)
        self.first_answers.setdefault(effect_id, event)
        return event


def differing(observed, seen):
    """Our value of each field that differs. The record leaves out what is empty or unknown."""
    theirs = {"fault": None, "effects": [], "effect_id": None, "termination": None} | observed
    theirs.pop("observations", None)
    ours = {"effects": []} | seen
    return {field: ours.get(field) for field in theirs if ours.get(field) != theirs[field]}


def listed_under(name):
    return {key: ours for (place, key), ours in EXPECTED.items() if place == name}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name):
    player, found = Player(SCENARIOS[name]), {}
    for number, recorded in enumerate(SCENARIOS[name]["steps"], 1):
        if (name, number) in NOT_COMPARED:
            assert "snapshot_input_limit" in str(recorded["with"])
        elif difference := differing(recorded["observed"], player.play(recorded)):
            found[number] = difference
    assert found == listed_under(name)


def verdict_on(name, state):
    """Send an event in a state. An answer's effect is pending if, in that state, it can be."""
    kernel = TransactionalKernel()

    def send(event):
        event_id = f"e{kernel.diagnostics().accepted_inputs}"
        return kernel.step(Input(operation_id="op", event_id=event_id, event=event))

    effect_id, awaited = "unknown", AWAITED_BY.get(name, k.CallProvider)
    if state != "created":
        send(ConfigureRun(tools=TOOLS))
    if state == "configured" and name.startswith("memory_"):
        asking = k.WriteMemory if awaited is k.PersistMemory else k.QueryMemory
        effect_id = send(samples.COMMANDS[asking]).effects[0].id
    elif state == "running":
        effect_id = samples.make_pending(lambda event: send(event).effects, awaited).id
    elif state == "suspended":
        [ask] = send(StartRun(text="go")).effects
        gated, child = send(
            ProviderResult(effect_id=ask.id, reply=calling("pay", "helper"))
        ).effects
        [request] = send(ApprovalRequired(effect_id=gated.id, arguments_json="{}")).effects
        effect_id = dict(zip(WAITS, (request.id, child.id), strict=True)).get(name, "unknown")
    elif state in ENDED:
        [ask] = send(StartRun(text="go")).effects
        ending = {"completed": "complete_run", "cancelled": "cancel_operation"}.get(state)
        send(our_event(ending or "provider_error", ask.id))
    assert kernel.diagnostics().lifecycle == state
    fault = send(our_event(name, effect_id)).fault
    return fault.code if fault else "accepted"


@pytest.mark.parametrize("state", LIFECYCLE)
def test_lifecycle(state):
    theirs = LIFECYCLE[state]
    ours = {name: verdict_on(name, state) for name in theirs if name not in LACKING}
    found = {name: {"verdict": ours[name]} for name in ours if ours[name] != theirs[name]}
    assert found == listed_under(state)


def test_each_listed_difference_has_one_place_in_the_record():
    assert len(EXPECTED) == sum(len(difference.ours) for difference in DIFFERENCES)
    assert {place for place, _ in EXPECTED} <= {*SCENARIOS, *LIFECYCLE}


def test_what_is_listed_as_not_built_is_recorded_and_still_not_built():
    assert set(LIFECYCLE["created"]) >= LACKING
    assert not LACKING & {event.kind for event in get_args(k.Event)}


def test_how_much_is_compared():
    def standing(place, left_out):
        return "not built" if left_out else "differs" if place in EXPECTED else "agrees"

    steps = Counter(
        standing((name, number), (name, number) in NOT_COMPARED)
        for name, scenario in SCENARIOS.items()
        for number in range(1, len(scenario["steps"]) + 1)
    )
    matrix = Counter(
        standing((state, name), name in LACKING) for state in LIFECYCLE for name in LIFECYCLE[state]
    )
    assert steps == {"agrees": 132, "differs": 20, "not built": 2}
    assert matrix == {"agrees": 189, "differs": 161, "not built": 28}
