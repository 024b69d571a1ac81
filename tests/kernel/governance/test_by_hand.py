"""The parts of governance that only a host which drives a kernel itself can reach."""

import pytest

from greenroom import kernel as k
from support import samples

PAY, WIRE = k.Capability("tool", "pay"), k.Capability("tool", "wire")
MOUNT_WIRE = k.MountCapability(capability=WIRE, tool=k.ToolSpec(name="wire"))


def names(ask):
    return [tool.name for tool in ask.tools]


def limited(calls):
    return k.Policy(rate_limits=[k.RateLimit("pay", calls=calls, seconds=60)])


def test_what_needs_the_arguments_travels_with_the_call(host):
    small, other = (k.Constraint(tool, "cents", max=1) for tool in ("p*", "look"))
    asking = k.Policy(rules=[k.Rule("pay", "ask_user", reason="Money.")])
    host.send(k.ConfigureRun(policies=(asking, k.Policy(constraints=[small, other]))))
    [call] = host.reply(host.start(), "pay")
    assert (call.ask, call.constraints) == ("Money.", (small,))
    [request] = host.gate(call)
    [again] = host.send(k.ApprovalResult(effect_id=request.id, approved=True))
    assert (again.approved, again.ask, again.constraints) == (True, None, (small,))


def test_a_turn_whose_calls_are_all_denied_closes_at_once_and_counts(host):
    host.send(k.ConfigureRun(policies=(k.Policy(default="deny"),)))
    [ask] = host.reply(host.start(turns=1), "pay", "helper")
    assert (ask.closing, host.results()) == (True, [k.ResultKind.DENIED] * 2)


@pytest.mark.parametrize(("elapsed_ms", "runs"), [(59_999, False), (60_000, True)])
def test_a_slot_is_free_again_exactly_a_window_later(host, elapsed_ms, runs):
    host.send(k.ConfigureRun(policies=(limited(1),)))
    [ask] = host.result(*host.reply(host.start(), "pay"))
    host.now_ms += elapsed_ms
    [effect] = host.reply(ask, "pay")
    assert isinstance(effect, k.ExecuteTool) == runs


@pytest.mark.parametrize(("calls", "started"), [(1, 0), (2, 2)])
def test_only_another_policy_resets_the_counts(host, calls, started):
    host.send(k.ConfigureRun(policies=(limited(1),)))
    [ask] = host.result(*host.reply(host.start(), "pay"))
    host.send(k.ConfigureRun(policies=(limited(calls),)))
    assert sum(isinstance(e, k.ExecuteTool) for e in host.reply(ask, "pay", "pay")) == started


@pytest.mark.parametrize("started", [True, False])
def test_a_sub_agent_that_is_interrupted_keeps_its_slot_if_it_had_started(host, started):
    limit = k.RateLimit("helper", calls=1, seconds=60)
    host.send(k.ConfigureRun(policies=(k.Policy(rate_limits=[limit]),)))
    [spawn] = host.reply(host.start(), "helper")
    [ask] = host.send(k.Interrupted(effect_id=spawn.id, started=started))
    [effect] = host.reply(ask, "helper")
    assert isinstance(effect, k.SpawnChild) != started


def test_an_approved_call_to_a_tool_that_has_gone_does_not_run(host):
    [request] = host.gate(*host.reply(host.start(), "pay"))
    host.send(k.ConfigureRun(tools=()))
    [ask] = host.send(k.ApprovalResult(effect_id=request.id, approved=True))
    assert ask.messages[-1].code == "capability_denied"


def test_a_mount_may_bring_a_tool_of_its_own_and_another_updates_it(host):
    host.send(MOUNT_WIRE)
    ask = host.start()
    assert names(ask) == ["look", "pay", "helper", "wire"]
    newer = k.ToolSpec(name="wire", description="Faster.")
    host.send(k.MountCapability(capability=WIRE, tool=newer))
    [ask] = host.result(*host.reply(ask, "wire"))
    assert ask.tools[3:] == (newer,)


@pytest.mark.parametrize(
    ("actions", "offered", "last_word"),
    [
        (["unmount"], "look helper", "capability_changed"),
        (["unmount", "mount"], "look pay helper", "capability_changed"),
        (["replace"], "look helper wire", "capability_changed"),
        (["pin", "unmount"], "look pay helper", "control_request_rejected"),
        (["pin", "mount", "replace"], "look pay helper", "control_request_rejected"),
    ],
)
def test_commands(host, actions, offered, last_word):
    for action in actions:
        replacement = MOUNT_WIRE if action == "replace" else None
        host.send(k.CapabilityCommand(action=action, capability=PAY, replacement=replacement))
    assert host.last.observations[-1].kind == last_word
    assert names(host.start()) == offered.split()


def test_a_pin_outlasts_an_earlier_lease_and_a_later_one(host):
    lease = k.MountCapability(capability=PAY, lease_turns=1)
    for event in (lease, k.CapabilityCommand(action="pin", capability=PAY), lease):
        host.send(event)
    assert "pay" in names(host.turn(host.start()))


def test_a_turn_that_a_cancel_ends_is_part_of_a_lease(host):
    host.send(k.MountCapability(capability=PAY, lease_turns=1))
    host.reply(host.start(), "pay")
    host.send(k.CancelOperation())
    assert "pay" not in names(host.start())


@pytest.mark.parametrize(("granted", "asks"), [(0, False), (1, True)])
def test_a_grant_of_no_rounds_completes_a_paced_run_at_its_start(host, granted, asks):
    host.send(k.ConfigureRun(loop=k.LoopSettings(rounds=k.Rounds(default="continue"))))
    [effect] = host.send(k.StartRun(text="go", grant=k.BudgetGrant("r", rounds=granted)))
    if asks:
        [effect] = host.reply(effect, text="Done.")
    assert effect.result.termination == "completed"
    assert [report.rounds for report in host.observed(k.BudgetUsageReported)] == [granted]


def test_memory_writes_have_a_quota_in_a_sliding_window(host):
    host.send(k.ConfigureRun(memory=k.MemoryPolicy(writes=2, write_seconds=1)))
    accepted = []
    for host.now_ms in (1, 500, 1000, 1001, 1499, 1500):
        accepted.append(bool(host.send(samples.COMMANDS[k.WriteMemory])))
    assert accepted == [True, True, False, True, False, True]
