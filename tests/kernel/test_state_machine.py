"""What holds after any sequence of inputs, sensible or not."""

from itertools import count

from attrs import evolve
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from greenroom import kernel as k
from greenroom.kernel._codec import decode, encode
from support.kernel_inputs import (
    OLD_TURN,
    TOOLS,
    answers,
    commands,
    maybe,
    patches,
    policies,
    starts,
)
from support.samples import CRITICAL

flawed = [
    k.ConfigureRun(event_replay_capacity=0),
    k.ConfigureRun(instructions="\ud800"),
    k.PreloadHistory(messages=OLD_TURN[:1]),
]
context = st.one_of(patches, commands, st.sampled_from(flawed))
# After one of these, a prompt is no longer the whole conversation.
FORGETTING = (k.Compressed, k.RolledBack, k.HandedOff)
# These count as turns too, or start the count again.
UNEVEN_TURNS = (k.Preempt, k.MilestoneBlocked, k.RoundPaced)


def assert_well_paired(messages):
    owed = []
    for message in messages:
        assert message.call_id == (owed.pop(0) if owed else None)
        assert (message.role == "tool") == (message.call_id is not None)
        owed += [call.id for call in message.calls]
    assert not owed


def assert_same_step(replayed, original):
    """But for any prompt, which a snapshot keeps only as far as compaction has left it."""
    assert encode(replayed) == encode(original)


def state_of(kernel):
    return kernel.checkpoint(), list(kernel.history), dict(kernel.pending)


class Session(RuleBasedStateMachine):
    """Drives a plain kernel that is never restored beside a transactional one that often is."""

    def __init__(self):
        super().__init__()
        self.live = k.Kernel()
        self.transactional = k.TransactionalKernel()
        self.event_ids = count()
        self.now_ms = 0
        self.log = []
        self.saved = (self.live.checkpoint(), [])
        self.effects = {}
        self.reported = {}
        self.open_requests = {}
        self.granted = []
        self.limits = k.Limits()
        self.seen = set()
        self.started = set()
        self.unmounted = set()

    def input(self, event):
        event_id = f"e{next(self.event_ids)}"
        return k.Input(operation_id="s", event_id=event_id, event=event, observed_at_ms=self.now_ms)

    def send(self, event):
        """Try the input and abort it; then apply it to both kernels."""
        input, before = self.input(event), self.transactional.snapshot()
        prepared = self.transactional.prepare(input)
        if prepared.token:
            self.transactional.abort(prepared.token)
        assert self.transactional.snapshot() == before

        live_before = state_of(self.live)
        step, live_step = self.transactional.step(input), self.live.step(input)
        assert step == prepared.step
        assert step.fault or decode(encode(input), k.Input) == input
        if live_step.fault:
            assert state_of(self.live) == live_before
            if step.fault:
                assert (step.effects, step.observations) == ((), ())
                assert self.transactional.snapshot() == before
            else:
                original, taken = self.log[step.step_seq - 1]
                assert original.event == event
                assert_same_step(step, taken)
            return
        assert step == live_step
        self.log.append((input, step))
        assert step.step_seq == len(self.log)
        if isinstance(event, k.StartRun | k.Resume):
            grant = getattr(event, "grant", None)
            self.limits = grant.tighten(event.limits) if grant else event.limits
        for observation in step.observations:
            self.note(observation)
        for effect in step.effects:
            assert effect.id not in self.effects
            self.effects[effect.id] = effect
            self.seen.add(type(effect))
            self.check(effect)

    def note(self, observation):
        assert decode(encode(observation, k.Observation), k.Observation) == observation
        self.seen.add(type(observation))
        match observation:
            case k.MessageAdded(position=position, message=message):
                assert position not in self.reported
                self.reported[position] = message
            case k.CapabilityChanged(capability=k.Capability("tool" | "agent", name)):
                self.unmounted.discard(name)
                if observation.change in ("unmounted", "expired"):
                    self.unmounted.add(name)
            case k.ToolGated(request=request):
                assert request.requested_at_ms == max(sent.observed_at_ms for sent, _ in self.log)
                self.open_requests[request.id] = request
            case k.ApprovalSettled(effect_id=effect_id, verdict=verdict, arguments_json=edit):
                call = self.open_requests.pop(effect_id).call
                if verdict is k.Verdict.APPROVED:
                    self.granted.append(evolve(call, arguments_json=edit or call.arguments_json))

    def check(self, effect):
        match effect:
            case k.CallProvider():
                self.check_history(effect.messages[: -1 if effect.state_turn else None])
                if effect.closing:
                    assert not effect.tools
                elif self.limits.tokens is not None:
                    assert self.live.usage.tokens < self.limits.tokens
            case k.ExecuteTool() | k.SpawnChild():
                assert not effect.call.unfinished
                if getattr(effect, "approved", False):
                    self.granted.remove(effect.call)
                if effect.call.id.startswith("call_"):  # Any other is a workflow's node.
                    self.check_governance(effect)
            case k.Done(result=result):
                assert not self.live.pending
                self.check_history(self.live.history)
                if self.seen.isdisjoint(UNEVEN_TURNS):
                    assert at_most(result.turns, self.limits.turns)
                assert at_most(result.usage.model_calls, self.limits.model_calls)
                assert at_most(result.usage.tool_calls, self.limits.tool_calls)
                assert result.waited_ms >= 0

    def check_governance(self, effect):
        name, is_first_try = effect.call.name, effect.call.id not in self.started
        self.started.add(effect.call.id)
        if is_first_try or isinstance(effect, k.ExecuteTool):
            assert self.live.tool(name) is not None
            assert name not in self.unmounted
            assert all(name not in policy.vetoed for policy in self.live.config.policies)

    def check_history(self, messages):
        assert_well_paired(messages)
        assert list(range(self.live.message_count)) == sorted(self.reported)
        if not self.seen.intersection(FORGETTING):
            assert [m.role for m in messages] == [m.role for _, m in sorted(self.reported.items())]

    @initialize(data=st.data(), configured=st.sampled_from([True] * 5 + [False]))
    def configure(self, data, configured):
        if configured:
            # Small windows keep the many snapshots quick.
            small = k.ConfigureRun(event_replay_capacity=4, completed_effect_replay_capacity=4)
            self.send(evolve(small, tools=TOOLS, policies=data.draw(policies)))
            for patch in data.draw(st.lists(patches, max_size=2)):
                self.send(patch)
            self.make_progress(data, 8)

    @rule(data=st.data(), steps=st.integers(1, 6))
    def make_progress(self, data, steps):
        for _ in range(steps):
            self.now_ms = max(0, self.now_ms + data.draw(st.integers(-200, 400)))
            if data.draw(st.sampled_from([False] * 3 + [True])):
                self.send(data.draw(context))
            pending = list(self.live.pending.values())
            self.send(data.draw(st.sampled_from(pending).flatmap(answers) if pending else starts))

    @rule(event=context | starts | st.sampled_from([k.Resume(), k.CompleteRun()]))
    def command(self, event):
        self.send(event)

    @precondition(lambda self: self.effects)
    @rule(data=st.data())
    def answer_any_effect_in_any_way(self, data):
        effects = st.sampled_from(list(self.effects.values()))
        self.send(evolve(data.draw(effects.flatmap(answers)), effect_id=data.draw(effects).id))

    @rule(data=st.data(), reason=st.sampled_from(k.CancelReason))
    def cancel(self, data, reason):
        self.send(k.CancelOperation(reason=reason, outcomes=self.outcomes(data)))
        assert self.live.run_id is None

    @rule(data=st.data())
    def preempt(self, data):
        self.send(CRITICAL)
        for effect in list(self.live.pending.values()):
            if isinstance(effect, k.Preempt):
                self.send(k.PreemptResult(effect_id=effect.id, outcomes=self.outcomes(data)))

    def outcomes(self, data):
        work = [each for each in self.live.pending.values() if not isinstance(each, k.Preempt)]
        return tuple(filter(None, [data.draw(maybe(answers(effect))) for effect in work]))

    @rule(
        event=starts | context,
        flaw=st.sampled_from([{"version": 1}, {"event_id": ""}, {"operation_id": "other"}]),
    )
    def send_a_bad_envelope(self, event, flaw):
        if not self.log and "operation_id" in flaw:
            return
        input, before = evolve(self.input(event), **flaw), self.transactional.snapshot()
        live_before = state_of(self.live)
        assert self.transactional.step(input).fault
        assert self.live.step(input).fault
        assert (self.transactional.snapshot(), state_of(self.live)) == (before, live_before)

    @precondition(lambda self: self.log)
    @rule(data=st.data())
    def resend(self, data):
        figures, before = self.transactional.diagnostics(), self.transactional.snapshot()
        # Repeats under new ids take places in the window, but none in the log.
        remembered = figures.remembered_events - (figures.accepted_inputs - len(self.log))
        if remembered > 0:
            input, step = data.draw(st.sampled_from(self.log[-remembered:]))
            assert_same_step(self.transactional.step(input), step)
            assert self.transactional.snapshot() == before

    @precondition(lambda self: self.log and isinstance(self.log[-1][0].event, k.Answer))
    @rule()
    def repeat_the_last_answer_under_a_new_id(self):
        (input, step), live_before = self.log[-1], state_of(self.live)
        assert_same_step(self.transactional.step(self.input(input.event)), step)
        assert self.live.step(self.input(input.event)).fault
        assert state_of(self.live) == live_before

    @rule()
    def restore_from_a_snapshot(self):
        snapshot = self.transactional.snapshot()
        self.transactional = k.TransactionalKernel.restore(snapshot)
        assert self.transactional.snapshot() == snapshot

    @rule()
    def take_a_checkpoint(self):
        checkpoint = decode(encode(self.live.checkpoint()), k.Checkpoint)
        messages = [self.reported[position] for span in checkpoint.spans for position in span]
        self.saved = (checkpoint, messages)

    @invariant()
    def the_checkpoint_and_its_tail_give_the_live_state(self):
        restored = k.Kernel.restore(*self.saved)
        for input, step in self.log[restored.step_seq :]:
            assert restored.step(input) == step
        assert state_of(restored) == state_of(self.live)

    @invariant()
    def both_kernels_agree(self):
        figures = self.transactional.diagnostics()
        assert self.transactional.history == self.live.history
        assert figures.lifecycle is self.live.lifecycle
        assert figures.next_step_seq == self.live.step_seq + 1
        assert figures.pending_effects == len(self.live.pending)
        assert figures.remembered_events <= self.live.config.event_replay_capacity
        assert figures.remembered_effects <= self.live.config.completed_effect_replay_capacity

    @invariant()
    def a_live_run_awaits_something_that_the_host_was_told_of(self):
        pending = self.live.pending
        live = self.live.lifecycle in (k.Lifecycle.RUNNING, k.Lifecycle.SUSPENDED)
        assert live == (self.live.run_id is not None)
        if live:
            assert any(getattr(effect, "purpose", "") != "signal" for effect in pending.values())
        else:
            assert all(isinstance(e, k.PersistMemory | k.SearchMemory) for e in pending.values())
        assert all(self.effects[id] == effect for id, effect in pending.items())
        requests = {id: e for id, e in pending.items() if isinstance(e, k.RequestApproval)}
        assert requests == self.open_requests
        assert [e.bounds for e in pending.values() if isinstance(e, k.SetTimer) and e.bounds] == [
            id for id, request in requests.items() if request.expires_at_ms is not None
        ]

    @invariant()
    def calls_made_and_in_flight_fit_the_limits(self):
        kinds, usage = [type(effect) for effect in self.live.pending.values()], self.live.usage
        assert at_most(usage.model_calls + kinds.count(k.CallProvider), self.limits.model_calls)
        assert at_most(usage.tool_calls + kinds.count(k.ExecuteTool), self.limits.tool_calls)
        assert at_most(kinds.count(k.SpawnChild), self.limits.concurrent_sub_agents)


def at_most(used, limit):
    return limit is None or used <= limit


TestSession = Session.TestCase
# Shrinking a session takes minutes. To have it, add `Phase.shrink`.
TestSession.settings = settings(max_examples=30, stateful_step_count=20, phases=[Phase.generate])
