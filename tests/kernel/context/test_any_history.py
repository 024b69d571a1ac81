"""What holds of every prompt, whatever the history and the window."""

from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom.kernel import (
    AddKnowledge,
    Attachments,
    CallProvider,
    CancelOperation,
    CancelReason,
    ForceCompact,
    Image,
    Knowledge,
    Message,
    PreloadHistory,
    ResultKind,
    Task,
    UpdateTask,
)
from greenroom.kernel._context.units import units_of
from greenroom.kernel._values.pairing import check_pairing
from support.windows import Talk, filler, size_of

PICTURE = Image.from_bytes(b"\x89PNG\r\n\x1a\n and so on")
SHARES = st.sampled_from([0, 0.01, 0.03, 0.06, 0.12, 0.12, 0.3, 0.9, 3])
SMALL_SHARES = st.sampled_from([0, 0.02, 0.1, 0.25])
RESULT_KINDS = st.sampled_from(
    [
        {},
        {},
        {"result": ResultKind.FAILED},
        {"attachments": Attachments(protected=True)},
        {"images": (PICTURE,)},
        {"tokens": 700},
    ]
)
TURNS = st.tuples(
    st.just("turn"), st.lists(SHARES, min_size=1, max_size=6), SHARES, SHARES, RESULT_KINDS
)
MOVES = st.one_of(
    TURNS,
    TURNS.map(tuple),
    TURNS.map(list),
    st.tuples(st.sampled_from(["answer", "cancel"]), SHARES, SMALL_SHARES),
    st.tuples(st.sampled_from(["know", "plan", "preload", "compact", "idle"]), SHARES),
)


class Player:
    def __init__(self, talk, window):
        self.talk, self.window = talk, window

    def text(self, share):
        return "We must fix a.py. " + filler(int(share * self.window))

    def start(self, share):
        self.task = f"Task {len(self.talk.stored)}. {self.text(share)}"
        self.talk.start(self.task)

    def turn(self, results, says, arguments, result):
        arguments = f'{{"a":"{self.text(arguments)}"}}'
        says = self.text(says)
        self.talk.turn(*map(self.text, results), says=says, arguments=arguments, **result)

    def answer(self, share, next_task):
        self.talk.answer(self.text(share))
        self.start(next_task)

    def cancel(self, share, next_task):
        self.talk.send(CancelOperation(reason=CancelReason.USER))
        self.start(next_task)

    def know(self, share):
        self.talk.send(AddKnowledge(entry=Knowledge(self.text(share), key=f"k{share > 0.05}")))

    def plan(self, share):
        text = self.text(share)[:2000]
        update = Task(plan=[text], scratchpad=text, directives=[text], preserved_refs=["call_2"])
        self.talk.send(UpdateTask(update=update))

    def preload(self, share):
        self.talk.send(PreloadHistory(messages=(Message("user", self.text(share)),)))

    def compact(self, share):
        self.talk.send(ForceCompact())

    def idle(self, share):
        self.talk.now_ms += 2 * 3600 * 1000


def play(window, moves, after_each, **options):
    player = Player(Talk(window, instructions=filler(window // 20), **options), window)
    player.start(0.02)
    for name, *arguments in moves:
        getattr(player, name)(*arguments)
        after_each(player)


@settings(max_examples=100)
@given(
    st.integers(256, 600) | st.integers(600, 20_000),
    st.lists(MOVES, min_size=5, max_size=30),
    st.sampled_from([1, 2, 5]),
    st.sampled_from([0, 16]),
)
def test_the_prompt_fits_keeps_the_task_and_splits_no_unit(window, moves, recent, warm_calls):
    earlier_units = []

    def check(player):
        talk, prompt = player.talk, player.talk.prompt
        assert isinstance(prompt, CallProvider)
        assert size_of(prompt) <= window
        assert player.task in [message.text for message in prompt.messages]
        assert prompt.messages[0].role == "user"
        check_pairing(prompt.messages)

        entries = talk.kernel._transcript.entries()
        shown = {entry.position for entry in entries}
        assert sorted([*shown, *talk.archived]) == sorted(talk.stored)
        assert all(e.shortened or e.message == talk.stored[e.position] for e in entries)
        task_position = next(e.position for e in entries if e.message.text == player.task)
        for unit, its_task in earlier_units:
            positions = {entry.position for entry in unit}
            assert its_task != task_position or positions <= shown or not positions & shown
        earlier_units[:] = [(unit, task_position) for unit in units_of(entries, task_position)]

    play(window, moves, check, recent_turns=recent, warm_calls=warm_calls)


@settings(max_examples=15)
@given(st.integers(500, 3000), st.lists(MOVES, min_size=10, max_size=20))
def test_a_checkpoint_at_any_step_restores_a_kernel_that_does_the_same(window, moves):
    play(window, moves, lambda player: player.talk.restored(), restless=True)
