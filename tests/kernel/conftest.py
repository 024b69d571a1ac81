"""A host that drives a kernel by hand, with scripted answers."""

import pytest

from greenroom.kernel import (
    ApprovalRequired,
    ConfigureRun,
    Input,
    Kernel,
    Limits,
    ProviderResult,
    Reply,
    StartRun,
    ToolCall,
    ToolResult,
    ToolSpec,
    TransactionalKernel,
)

TOOLS = (ToolSpec(name="look"), ToolSpec(name="pay"), ToolSpec(name="helper", sub_agent=True))


class Host:
    """The shorthands return the effects of their step, and `last` is the whole of it."""

    def __init__(self, kernel):
        self.kernel = kernel
        self.now_ms = 0
        self.inputs = []
        self.last = None

    def input(self, event, **envelope):
        usual = {"operation_id": "s", "event_id": f"e{len(self.inputs)}"}
        self.inputs.append(Input(event=event, observed_at_ms=self.now_ms, **usual | envelope))
        return self.inputs[-1]

    def send(self, event, **envelope):
        self.last = self.kernel.step(self.input(event, **envelope))
        assert self.last.fault is None
        return self.last.effects

    def refused(self, event, **envelope):
        """The fault of an input, which must have changed nothing."""
        before = self.state()
        step = self.kernel.step(self.input(event, **envelope))
        assert step.fault is not None
        assert (step.effects, step.observations) == ((), ())
        assert self.state() == before
        return step.fault

    def state(self):
        figures = self.kernel.checkpoint if type(self.kernel) is Kernel else self.kernel.diagnostics
        return figures(), list(self.kernel.history)

    def start(self, **limits):
        self.send(ConfigureRun(instructions="Be brief.", tools=TOOLS))
        [effect] = self.send(StartRun(text="go", limits=Limits(**limits)))
        return effect

    def reply(self, effect, *calls, **reply):
        calls = tuple(ToolCall(name=call) if isinstance(call, str) else call for call in calls)
        return self.send(ProviderResult(effect_id=effect.id, reply=Reply(calls=calls, **reply)))

    def result(self, effect, text="found", **result):
        return self.send(ToolResult(effect_id=effect.id, text=text, **result))

    def gate(self, effect, arguments_json="{}", **wait):
        return self.send(
            ApprovalRequired(effect_id=effect.id, arguments_json=arguments_json, **wait)
        )

    def turn(self, effect, **reply):
        """One call and its result; returns what follows."""
        [call] = self.reply(effect, "look", **reply)
        [following] = self.result(call)
        return following

    def observed(self, kind):
        return [seen for seen in self.last.observations if isinstance(seen, kind)]

    def results(self):
        return [message.result for message in self.kernel.history if message.role == "tool"]


@pytest.fixture
def host():
    return Host(Kernel())


@pytest.fixture
def transactional():
    return Host(TransactionalKernel())


@pytest.fixture(params=[Kernel, TransactionalKernel])
def either(request):
    return Host(request.param())
