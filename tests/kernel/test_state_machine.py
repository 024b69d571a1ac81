"""What holds after any sequence of inputs, sensible or not."""

from itertools import count

from attrs import evolve
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from greenroom import kernel as k

TOOLS = (k.ToolSpec(name="look"), k.ToolSpec(name="helper", sub_agent=True))
OLD_TURN = (
    k.Message("assistant", calls=(k.ToolCall(name="look", id="old"),)),
    k.Message("tool", "found", call_id="old", tool="look", result=k.ResultKind.OK),
)


def maybe(strategy):
    return st.none() | strategy


def tuples_of(strategy, **sizes):
    return st.lists(strategy, **sizes).map(tuple)


texts = st.sampled_from(["", "hello", 'é😀"\0', "\ud800"])
arguments = st.sampled_from(["{}", '{"n":1}', '{"n":2}'])
failures = st.builds(k.Failure, st.sampled_from(k.FailureKind), texts)
tokens = maybe(st.integers(0, 50))
limits = st.builds(
    k.Limits,
    turns=maybe(st.integers(0, 4)),
    seconds=maybe(st.sampled_from([0.5, 5.0])),
    tokens=maybe(st.integers(0, 500)),
    model_calls=maybe(st.integers(0, 6)),
    tool_calls=maybe(st.integers(0, 4)),
)
calls = st.builds(
    k.ToolCall,
    name=st.sampled_from(["look", "look", "look", "helper", "missing"]),
    arguments_json=arguments,
    unfinished=st.sampled_from([False] * 5 + [True]),
)
replies = st.builds(
    k.Reply,
    text=texts,
    calls=tuples_of(calls, min_size=1, max_size=4),
    opaque=tuples_of(st.builds(k.Opaque, origin=st.just("m"), kind=st.just("r"), data=texts)),
    stop=st.sampled_from(k.StopReason),
    input_tokens=tokens,
    output_tokens=tokens,
)
# A child's calls are held to the limits by the host's shared meter, so here it uses only tokens.
child_results = st.builds(
    k.RunResult,
    termination=st.sampled_from(k.Termination),
    usage=st.builds(k.Usage, output_tokens=st.integers(0, 100)),
    failure=maybe(failures),
)
starts = st.builds(k.StartRun, text=texts, limits=st.just(k.Limits()) | limits)
context = st.one_of(
    st.builds(
        k.ConfigureRun,
        instructions=maybe(texts),
        tools=st.sampled_from([None, TOOLS, TOOLS[:1]]),
        host_effect_retry_attempts=maybe(st.integers(-1, 1)),
        event_replay_capacity=maybe(st.integers(0, 8)),
        completed_effect_replay_capacity=maybe(st.integers(0, 8)),
    ),
    st.builds(
        k.PreloadHistory,
        messages=st.sampled_from([(k.Message("user", "note"),), OLD_TURN, OLD_TURN[:1]]),
    ),
)


def answers(effect):
    """The answers that an effect takes. Those that keep a run going come more often."""

    def answer(kind, **fields):
        return st.builds(kind, effect_id=st.just(effect.id), **fields)

    interrupted = answer(k.Interrupted, started=st.booleans(), text=texts)
    refused = answer(k.BudgetRefused, budget=st.sampled_from(k.Budget))
    match effect:
        case k.CallProvider():
            usual = [answer(k.ProviderResult, reply=replies)] * 3
            usual.append(
                answer(k.ProviderResult, reply=replies | st.just(k.Reply()), objection=texts)
            )
            final = answer(k.ProviderResult, reply=st.builds(k.Reply, text=texts))
            changed = answer(k.PromptChanged, instructions=texts, tools=st.just(TOOLS))
            rare = [
                final,
                final,
                changed,
                answer(k.ProviderError, failure=failures),
                refused,
                interrupted,
            ]
        case k.ExecuteTool():
            wait = maybe(st.integers(0, 500))
            gate = answer(k.ApprovalRequired, arguments_json=arguments, expires_in_ms=wait)
            result = answer(k.ToolResult, text=texts, result=st.sampled_from(k.ResultKind))
            usual, rare = [gate, result], [refused, interrupted]
        case k.RequestApproval():
            edit = {
                "arguments_json": maybe(arguments),
                "reason": maybe(texts),
                "standing": st.booleans(),
            }
            usual = [answer(k.ApprovalResult, approved=st.booleans(), **edit)]
            rare = [answer(k.ApprovalError, failure=failures)] * 2
        case k.SpawnChild():
            usual, rare = [answer(k.SubAgentCompleted, result=child_results)], [interrupted]
        case _:
            usual, rare = [answer(k.TimerFired)], []
    return st.sampled_from(usual * 6 + rare).flatmap(lambda strategy: strategy)


def assert_well_paired(messages):
    owed = []
    for message in messages:
        assert message.call_id == (owed.pop(0) if owed else None)
        assert (message.role == "tool") == (message.call_id is not None)
        owed += [call.id for call in message.calls]
    assert not owed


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
        if live_step.fault:
            assert state_of(self.live) == live_before
            if step.fault:
                assert (step.effects, step.observations) == ((), ())
                assert self.transactional.snapshot() == before
            else:
                assert (event, step) in [(sent.event, taken) for sent, taken in self.log]
            return
        assert step == live_step
        self.log.append((input, step))
        assert step.step_seq == len(self.log)
        if isinstance(event, k.StartRun | k.Resume):
            self.limits = event.limits
        for observation in step.observations:
            self.note(observation)
        for effect in step.effects:
            assert effect.id not in self.effects
            self.effects[effect.id] = effect
            self.check(effect)

    def note(self, observation):
        match observation:
            case k.MessageAdded(position=position, message=message):
                assert position not in self.reported
                self.reported[position] = message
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
                self.check_history(effect.messages)
                if effect.closing:
                    assert not effect.tools
                elif self.limits.tokens is not None:
                    assert self.live.usage.tokens < self.limits.tokens
            case k.ExecuteTool() | k.SpawnChild():
                assert not effect.call.unfinished
                assert effect.call.name in [tool.name for tool in TOOLS]
                if getattr(effect, "approved", False):
                    self.granted.remove(effect.call)
            case k.Done(result=result):
                self.check_history(self.live.history)
                assert at_most(result.turns, self.limits.turns)
                assert at_most(result.usage.model_calls, self.limits.model_calls)
                assert at_most(result.usage.tool_calls, self.limits.tool_calls)
                assert result.waited_ms >= 0

    def check_history(self, messages):
        assert_well_paired(messages)
        assert dict(enumerate(messages)) == self.reported

    @initialize(configured=st.sampled_from([True] * 5 + [False]))
    def offer_tools(self, configured):
        if configured:
            self.send(k.ConfigureRun(tools=TOOLS))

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
        outcomes = [data.draw(maybe(answers(effect))) for effect in self.live.pending.values()]
        self.send(k.CancelOperation(reason=reason, outcomes=tuple(filter(None, outcomes))))
        assert self.live.run_id is None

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
            assert self.transactional.step(input) == step
            assert self.transactional.snapshot() == before

    @precondition(lambda self: self.log and isinstance(self.log[-1][0].event, k.Answer))
    @rule()
    def repeat_the_last_answer_under_a_new_id(self):
        (input, step), live_before = self.log[-1], state_of(self.live)
        assert self.transactional.step(self.input(input.event)) == step
        assert self.live.step(self.input(input.event)).fault
        assert state_of(self.live) == live_before

    @rule()
    def restore_from_a_snapshot(self):
        snapshot = self.transactional.snapshot()
        self.transactional = k.TransactionalKernel.restore(snapshot)
        assert self.transactional.snapshot() == snapshot

    @rule()
    def take_a_checkpoint(self):
        self.saved = (self.live.checkpoint(), list(self.live.history))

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
        assert bool(pending) == live == (self.live.run_id is not None)
        assert all(self.effects[id] == effect for id, effect in pending.items())
        requests = {id: e for id, e in pending.items() if isinstance(e, k.RequestApproval)}
        assert requests == self.open_requests
        assert [e.bounds for e in pending.values() if isinstance(e, k.SetTimer)] == [
            id for id, request in requests.items() if request.expires_at_ms is not None
        ]

    @invariant()
    def calls_made_and_in_flight_fit_the_limits(self):
        kinds, usage = [type(effect) for effect in self.live.pending.values()], self.live.usage
        assert at_most(usage.model_calls + kinds.count(k.CallProvider), self.limits.model_calls)
        assert at_most(usage.tool_calls + kinds.count(k.ExecuteTool), self.limits.tool_calls)


def at_most(used, limit):
    return limit is None or used <= limit


TestSession = Session.TestCase
TestSession.settings = settings(stateful_step_count=40)
