"""A host that does a kernel's chores, so that a test of context sees only prompts."""

from greenroom.kernel import (
    ArchivePageOut,
    ArchiveResult,
    Checkpoint,
    ConfigureRun,
    ContextSettings,
    Input,
    Kernel,
    Limits,
    MessageAdded,
    ProviderError,
    ProviderResult,
    Reply,
    SpoolLargeResult,
    SpoolResult,
    StartRun,
    ToolCall,
    ToolResult,
    ToolSpec,
)
from greenroom.kernel._codec import decode, encode
from greenroom.kernel._values.endings import Failure, FailureKind
from greenroom.kernel._values.tools import fixed_tokens

LOOK = ToolSpec(name="look", polling=True)


def filler(tokens):
    """Text of so many estimated tokens, with no word that means anything."""
    return "x y " * tokens


def size_of(prompt):
    return fixed_tokens(prompt.instructions, prompt.tools) + prompt.messages.estimated_tokens


def stable(prompt):
    """The messages of a prompt without its state turn."""
    return [message for message in prompt.messages if message is not prompt.messages.state_turn]


class Talk:
    """`prompt` is the effect that the kernel waits on, or its `Done`. `stored` has each message.

    A `restless` one also rebuilds its kernel from an encoded checkpoint around every step.
    """

    def __init__(self, window=10_000, *, instructions="", restless=False, **settings):
        self.kernel = Kernel()
        self.now_ms = 1
        self.prompt = None
        self.stored = {}
        self.observations = []
        self.chores = []
        self.does_chores = True
        self._restless = restless
        context = ContextSettings(window=window, **settings)
        self.send(ConfigureRun(instructions=instructions, tools=(LOOK,), context=context))

    def send(self, event):
        input = Input(operation_id="s", event_id="e", event=event, observed_at_ms=self.now_ms)
        twin = self.restored() if self._restless else None
        step = self.kernel.step(input)
        assert step.fault is None
        assert twin is None or twin.step(input) == step
        self.observations += step.observations
        for each in step.observations:
            if isinstance(each, MessageAdded):
                self.stored[each.position] = each.message
        for effect in step.effects:
            self.prompt = effect
            if self.does_chores and isinstance(effect, SpoolLargeResult):
                self.chores.append(effect)
                self.send(SpoolResult(effect_id=effect.id, spool_ref="kept"))
            elif self.does_chores and isinstance(effect, ArchivePageOut):
                self.chores.append(effect)
                self.send(ArchiveResult(effect_id=effect.id))
        return step.effects

    def restored(self):
        checkpoint = decode(encode(self.kernel.checkpoint()), Checkpoint)
        messages = [self.stored[at] for span in checkpoint.spans for at in span]
        kernel = Kernel.restore(checkpoint, messages)
        assert (kernel.history, kernel.pending) == (self.kernel.history, self.kernel.pending)
        assert kernel.checkpoint() == self.kernel.checkpoint()
        return kernel

    def start(self, text="Do the task.", **fields):
        self.send(StartRun(text=text, limits=Limits(turns=10**6), **fields))
        return self

    def answer(self, text="Done.", **reply):
        self.send(ProviderResult(effect_id=self.prompt.id, reply=Reply(text=text, **reply)))

    def turn(self, *results, says="", arguments="{}", input_tokens=None, **result):
        """A reply with a call for each result, which is text or a number of tokens."""
        calls = (ToolCall(name="look", arguments_json=arguments),) * len(results)
        reply = Reply(text=says, calls=calls, input_tokens=input_tokens)
        effects = self.send(ProviderResult(effect_id=self.prompt.id, reply=reply))
        for effect, each in zip(effects, results, strict=True):
            text = each if isinstance(each, str) else filler(each)
            self.send(ToolResult(effect_id=effect.id, text=text, **result))

    def refuse(self):
        failure = Failure(FailureKind.OVERFLOW, "Too long.")
        self.send(ProviderError(effect_id=self.prompt.id, failure=failure))

    def turns_until(self, kind, *results, **turn):
        """Go on until there is a new observation of this kind, and give it."""
        before = len(self.seen(kind))
        for _ in range(1000):
            self.turn(*results, **turn)
            if len(self.seen(kind)) > before:
                return self.seen(kind)[before]
        raise AssertionError(f"no {kind.__name__} came")

    def seen(self, kind):
        return [each for each in self.observations if isinstance(each, kind)]

    def results(self):
        return [message.text for message in self.prompt.messages if message.role == "tool"]

    @property
    def archived(self):
        page_outs = (each for each in self.chores if isinstance(each, ArchivePageOut))
        return [position for each in page_outs for position in each.positions]
