"""The kernel against traces recorded from DeepStrike 0.2.45.

Every recorded field is compared but the observations, of which each kernel has its own. A step
agrees with the record, or is in `DIFFERENCES`, or needs something that `NOT_BUILT` names.
"""

from collections import Counter
from itertools import product
from typing import get_args

import msgspec
import pytest
from attrs import fields_dict, frozen

from greenroom.kernel import (
    ApprovalError,
    ApprovalRequired,
    ApprovalResult,
    CancelOperation,
    CancelReason,
    CompleteRun,
    ConfigureRun,
    Done,
    Event,
    ExecuteTool,
    Failure,
    FailureKind,
    FaultError,
    Input,
    Interrupted,
    Limits,
    Message,
    PreloadHistory,
    ProviderError,
    ProviderResult,
    Reply,
    Resume,
    RunResult,
    StartRun,
    SubAgentCompleted,
    Termination,
    ToolCall,
    ToolResult,
    ToolSpec,
    TransactionalKernel,
)
from support.reference import load, needs_reference_data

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
SETTINGS = ["set_tools", "set_tokenizer", "add_system_message"]
CONTEXT = ["add_history_message", "preload_history", "update_task"]
ACCEPTED = {"outcome": "accepted", "fault": None}

DIFFERENCES = [
    Difference(
        2,
        "During a run an answer is judged by whether its effect is pending, not by the state.",
        cells(["running"], ["approval_result"], "accepted")
        | cells(
            ["suspended"],
            ["provider_result", "provider_error", "tool_results"],
            "unexpected_effect_result",
        ),
    ),
    Difference(
        4,
        "Settings and context are accepted in every live state.",
        cells(["running"], ["configure_run"], "accepted")
        | cells(["suspended"], ["configure_run", *SETTINGS, *CONTEXT], "accepted")
        | {("approval_round_trip", 4): {**ACCEPTED, "step_seq": 5, "journal_len": 5}},
    ),
    Difference(
        5,
        "A kernel is a session: after one run it can be set up for the next, and start it.",
        cells(ENDED, ["start_run", "configure_run", *SETTINGS, *CONTEXT], "accepted"),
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
        7,
        "There is no snapshot_input_limit, so a patch of it alone is empty and takes a step.",
        {
            ("config_is_atomic", 5): {**ACCEPTED, "lifecycle": "configured", "journal_len": 1},
            ("config_is_atomic", 6): {"step_seq": 2, "lifecycle": "configured", "journal_len": 1},
            ("input_size_limit", 4): {**ACCEPTED, "journal_len": 2},
            ("input_size_limit", 5): {"step_seq": 3, "journal_len": 3},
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

# The events, effects and settings that the kernel lacks, by capability.
NOT_BUILT = {
    "signals": ["deliver_signal", "preempt_result", "set_signal_policy", "signal_policy"],
    "governance": [
        "load_governance_policy",
        "mount_capability",
        "unmount_capability",
        "capability_command",
    ],
    "quotas and grants": [
        "set_resource_quota",
        "resource_quota",
        "set_scheduler_budget",
        "budget_grant",
    ],
    "loop guards": ["set_repeat_fuse", "repeat_fuse", "set_entropy_watch", "entropy_watch"],
    "plans and milestones": [
        "set_plan_tool_enabled",
        "set_criteria_gate",
        "load_milestone_contract",
        "milestone_result",
    ],
    "skills": [
        "set_available_skills",
        "skill_activated",
        "skill_deactivated",
        "set_stable_core_tools",
    ],
    "knowledge": [
        "set_knowledge_enabled",
        "add_knowledge_message",
        "remove_knowledge",
        "page_in",
        "set_knowledge_budget",
        "knowledge_budget_ratio",
    ],
    "compaction": [
        "force_compact",
        "page_out_archive_result",
        "prompt_budget",
        "provider_recovery_attempts",
    ],
    "spooling": ["spool_large_result", "large_result_spool_result", "spool_threshold_bytes"],
    "memory": [
        "set_memory_enabled",
        "set_memory_policy",
        "write_memory",
        "query_memory",
        "memory_persist_result",
        "memory_query_result",
    ],
    "direct spawns and workflows": [
        "spawn_sub_agent",
        "load_workflow",
        "submit_workflow",
        "submit_workflow_nodes",
        "workflow_spawn_result",
    ],
}
LACKING = {name for names in NOT_BUILT.values() for name in names}

# The steps that need one of those, or build on an accepted step that did.
NOT_COMPARED = {
    "superseded_provider_call": [2, 3, 4],
    "config_is_atomic": [3, 4, 7, 8, 9, 10, 11, 12, 13, 14],
    "signal_after_end": [2, 4, 5],
    "spool_retry_exhausted": [4, 5, 6, 7],
}

EXPECTED = {place: ours for each in DIFFERENCES for place, ours in each.ours.items()}
TOOLS = (ToolSpec(name="look"), ToolSpec(name="helper", sub_agent=True))
FAILURE = Failure(FailureKind.SERVER, "down")


def note(text="note"):
    return PreloadHistory(messages=(Message("user", text),))


def calling(*names):
    return Reply(calls=tuple(ToolCall(name=name) for name in names))


def cancel_of(reason, ids):
    outcomes = tuple(Interrupted(effect_id=id, started=True) for id in ids)
    return CancelOperation(reason=CancelReason(reason), outcomes=outcomes)


def our_event(name, effect_id):
    """Our event for a recorded one that has no remark."""
    return {
        "configure_run": ConfigureRun(tools=TOOLS),
        "set_tools": ConfigureRun(tools=TOOLS),
        "set_tokenizer": ConfigureRun(),  # It does nothing in the reference either.
        "add_system_message": ConfigureRun(instructions="Be brief."),
        "add_history_message": note(),
        "preload_history": note(),
        "update_task": note(),  # The traces use it only as a neutral context event.
        "start_run": StartRun(text="go"),
        "resume": Resume(),
        "complete_run": CompleteRun(),
        "cancel_operation": CancelOperation(),
        "provider_result": ProviderResult(effect_id=effect_id, reply=Reply(text="done")),
        "provider_error": ProviderError(effect_id=effect_id, failure=FAILURE),
        "tool_results": ToolResult(effect_id=effect_id, text="found"),
        "approval_result": ApprovalResult(effect_id=effect_id, approved=True),
        "sub_agent_completed": SubAgentCompleted(
            effect_id=effect_id, result=RunResult(termination=Termination.COMPLETED)
        ),
    }[name]


def our_remarked_event(name, remark, effect_id):
    """Our event for a recorded one, as its remark describes it. An unknown remark is an error."""
    tool_call = ProviderResult(effect_id=effect_id, reply=calling("look"))
    plain = our_event(name, effect_id)
    return {
        None: plain,
        "text only": plain,
        "late result": plain,
        "approve k1": plain,
        "same payload, different observed_at_ms": plain,
        "inner operation_id differs": plain,  # Ours has no inner id, so the envelope's differs.
        "default_action ask_user": plain,  # `Player` asks, as admission would.
        "budget_grant r": plain,  # This grant limits nothing; it only adds an observation.
        "snapshot_input_limit=1": ConfigureRun(),
        "snapshot_input_limit=2": ConfigureRun(),
        "one tool call k1": tool_call,
        "one tool call k2": tool_call,
        "different result": ProviderResult(effect_id=effect_id, reply=Reply(text="other")),
        "different payload": note("other"),
        "300-byte payload": note("x" * 300),
        "error": ApprovalError(effect_id=effect_id, failure=FAILURE),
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
        self.asks_user = any(s.get("with") == "default_action ask_user" for s in scenario["steps"])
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
        step = self.kernel.step(self.input_for(recorded))
        match step.effects:
            case [ExecuteTool(approved=False, id=effect_id)] if self.asks_user:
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
            patch = settings_in(remark)
            patch.pop("snapshot_input_limit", None)
            return ConfigureRun(**patch)
        if remark in ("same result", "same result as e3"):
            return self.first_answers[effect_id]
        event = our_remarked_event(name, remark, effect_id)
        self.first_answers.setdefault(effect_id, event)
        return event


def settings_in(remark):
    return dict(remark.get("reliability", remark)) if isinstance(remark, dict) else {}


def lacking_for(recorded):
    effects = recorded["observed"].get("effects", [])
    return LACKING & {recorded.get("event"), *effects, *settings_in(recorded.get("with"))}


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
    player, found, left_out, derailed = Player(SCENARIOS[name]), {}, [], False
    for number, recorded in enumerate(SCENARIOS[name]["steps"], 1):
        if derailed or lacking_for(recorded):
            left_out.append(number)
            derailed = derailed or recorded["observed"]["outcome"] != "fault"
        elif difference := differing(recorded["observed"], player.play(recorded)):
            found[number] = difference
    assert found == listed_under(name)
    assert left_out == NOT_COMPARED.get(name, [])


def verdict_on(name, state):
    """Send an event in a state. An answer's effect is pending if, in that state, it can be."""
    kernel = TransactionalKernel()

    def send(event):
        event_id = f"e{kernel.diagnostics().accepted_inputs}"
        return kernel.step(Input(operation_id="op", event_id=event_id, event=event))

    effect_id = "unknown"
    if state != "created":
        send(ConfigureRun(tools=TOOLS))
    if state not in ("created", "configured"):
        effect_id = send(StartRun(text="go")).effects[0].id
    if state in ENDED:
        ending = {"completed": "complete_run", "cancelled": "cancel_operation"}.get(state)
        send(our_event(ending or "provider_error", effect_id))
        effect_id = "unknown"
    elif state == "suspended" or (state == "running" and not name.startswith("provider_")):
        reply = ProviderResult(effect_id=effect_id, reply=calling("look", "look", "helper"))
        tool, gated, child = send(reply).effects
        [request] = send(ApprovalRequired(effect_id=gated.id, arguments_json="{}")).effects
        awaited = {"approval_result": request.id, "sub_agent_completed": child.id}
        if state == "suspended":
            send(our_event("tool_results", tool.id))
        else:
            awaited["tool_results"] = tool.id
        effect_id = awaited.get(name, "unknown")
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
    assert {place for place, _ in EXPECTED} | set(NOT_COMPARED) <= {*SCENARIOS, *LIFECYCLE}


def test_what_is_listed_as_not_built_is_recorded_and_still_not_built():
    steps = [step for scenario in SCENARIOS.values() for step in scenario["steps"]]
    assert set(LIFECYCLE["created"]).union(*map(lacking_for, steps)) >= LACKING
    assert not LACKING & {*(event.kind for event in get_args(Event)), *fields_dict(ConfigureRun)}


def test_how_much_is_compared():
    def standing(place, left_out):
        return "not built" if left_out else "differs" if place in EXPECTED else "agrees"

    steps = Counter(
        standing((name, number), number in NOT_COMPARED.get(name, []))
        for name, scenario in SCENARIOS.items()
        for number in range(1, len(scenario["steps"]) + 1)
    )
    matrix = Counter(
        standing((state, name), name in LACKING) for state in LIFECYCLE for name in LIFECYCLE[state]
    )
    assert steps == {"agrees": 113, "differs": 21, "not built": 20}
    assert matrix == {"agrees": 74, "differs": 38, "not built": 266}
