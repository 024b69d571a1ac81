"""A hand-driven kernel with loop settings, checked at every step against a restored twin."""

import json

from greenroom.kernel import (
    Checkpoint,
    ConfigureRun,
    DeliverSignal,
    Input,
    Kernel,
    Limits,
    LoopSettings,
    MilestoneResult,
    PreemptResult,
    ProviderResult,
    Reply,
    Signal,
    StartRun,
    TimerFired,
    ToolCall,
    ToolResult,
    ToolSpec,
)
from greenroom.kernel._codec import decode, encode

TOOLS = (
    ToolSpec(name="look"),
    ToolSpec(name="pay"),
    ToolSpec(name="poll", polling=True),
    ToolSpec(name="plan", meta=True),
    ToolSpec(name="helper", sub_agent=True),
)


def call(name, **arguments):
    return ToolCall(name=name, arguments_json=json.dumps(arguments))


def pace(next, **arguments):
    return call("pace", next=next, **{"reason": "because"} | arguments)


class Steered:
    """The shorthands answer the pending effect of their kind. `ask` is the pending model call."""

    def __init__(self, **loop):
        self.kernel = Kernel()
        self.now_ms = 1000
        self.log = []
        self.done = None
        self._signals = 0
        self.send(ConfigureRun(tools=TOOLS, loop=LoopSettings(**loop)))

    def send(self, event):
        stored = decode(encode(self.kernel.checkpoint()), Checkpoint)
        twin = Kernel.restore(stored, self.kernel.history)
        input = Input(operation_id="s", event_id="e", event=event, observed_at_ms=self.now_ms)
        self.last = self.kernel.step(input)
        assert self.last.fault is None
        assert twin.step(decode(encode(input), Input)) == self.last
        assert twin.checkpoint() == self.kernel.checkpoint()
        self.log += self.last.observations
        self.done = next((e.result for e in self.last.effects if e.kind == "done"), None)
        return self

    def pending(self, kind):
        return [effect for effect in self.kernel.pending.values() if effect.kind == kind]

    def only(self, kind):
        [effect] = self.pending(kind)
        return effect

    @property
    def ask(self):
        return self.only("call_provider")

    @property
    def shown(self):
        return self.ask.state_turn

    @property
    def offered(self):
        return [tool.name for tool in self.ask.tools]

    def seen(self, kind):
        """Every observation of this class so far."""
        return [each for each in self.log if isinstance(each, kind)]

    def results(self):
        return [(m.result, m.code) for m in self.kernel.history if m.role == "tool"]

    def start(self, *, criteria=(), grant=None, wakes=False, **limits):
        limits = Limits(**limits)
        return self.send(
            StartRun(text="go", limits=limits, criteria=criteria, grant=grant, wakes=wakes)
        )

    def calls(self, *calls):
        calls = tuple(call(each) if isinstance(each, str) else each for each in calls)
        return self.send(ProviderResult(effect_id=self.ask.id, reply=Reply(calls=calls)))

    def says(self, text="done", *, objection=None, **reply):
        reply = Reply(text=text, **reply)
        return self.send(ProviderResult(effect_id=self.ask.id, reply=reply, objection=objection))

    def result(self, text="found", **result):
        """Answers the oldest call."""
        effect = self.pending("execute_tool")[0]
        return self.send(ToolResult(effect_id=effect.id, text=text, **result))

    def turn(self, *calls, **result):
        self.calls(*calls or [call("look", step=self.kernel.step_seq)])
        while self.pending("execute_tool"):
            self.result(**result)
        return self

    def verdict(self, passed=False, **verdict):
        effect = self.only("evaluate_milestone")
        return self.send(MilestoneResult(effect_id=effect.id, passed=passed, **verdict))

    def signal(self, summary="news", urgency="normal", **terms):
        self._signals += 1
        terms = {"id": f"s{self._signals}", "timestamp_ms": self.now_ms} | terms
        return self.send(DeliverSignal(signal=Signal(summary=summary, urgency=urgency, **terms)))

    def preempted(self, *outcomes, failure=None):
        effect = self.only("preempt_sub_agents")
        return self.send(PreemptResult(effect_id=effect.id, outcomes=outcomes, failure=failure))

    def fire(self):
        timer = min(self.pending("set_timer"), key=lambda timer: timer.at_ms)
        self.now_ms = timer.at_ms
        return self.send(TimerFired(effect_id=timer.id))
