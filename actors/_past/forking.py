"""A new session that begins with the conversation of another."""

from collections.abc import Sequence

import trio

from greenroom.actors._past import listing
from greenroom.actors._past.errors import SessionExists
from greenroom.actors._past.keeper import Keeper
from greenroom.actors._past.replay import Replay
from greenroom.effects._stores.records import SessionKey
from greenroom.kernel import Message, PreloadHistory

_STEPS_PER_PAUSE = 256


async def fork(keeper: Keeper, source: SessionKey, into: SessionKey, turn: int | None) -> None:
    """Copy the first `turn` turns, or all that are whole. It is one append, so it is atomic."""
    if turn is not None and (type(turn) is not int or turn < 1):
        raise ValueError(f"turn={turn!r}: give a whole number from 1 up, or leave it out for all.")
    services = keeper.services
    messages = await services.store.history(source)
    if not messages:
        if await listing.find(services.store, source) is None:
            raise listing.not_found(source)
        raise ValueError(f"Session {source.id!r} has no messages yet, so there is nothing to fork.")
    parts = _cut(_whole_parts(messages), turn)
    async with keeper.holding():
        try:
            replay = Replay(into, await keeper.create(into))
        except SessionExists as error:
            raise SessionExists(f"{error} Give the fork another id, or none.") from None
        for number, part in enumerate(parts):
            if number % _STEPS_PER_PAUSE == 0:
                await trio.lowlevel.checkpoint()
            replay.step(PreloadHistory(messages=part), run_id="", at_ms=services.host.now_ms())
        await keeper.write(replay.append(final=True))
        keeper.keep()


def _whole_parts(messages: Sequence[Message]) -> list[tuple[Message, ...]]:
    """Each message with the results of its calls, without a last one that still awaits them."""
    return [
        tuple(messages[at : at + 1 + len(message.calls)])
        for at, message in enumerate(messages)
        if message.role != "tool" and at + len(message.calls) < len(messages)
    ]


def _cut(parts: list[tuple[Message, ...]], turn: int | None) -> list[tuple[Message, ...]]:
    if turn is None:
        return parts
    ends = [end for end, part in enumerate(parts, 1) if part[0].role == "assistant"]
    if turn > len(ends):
        raise ValueError(
            f"There is no turn {turn} to fork at: the session has finished {len(ends)}. Give an "
            "earlier one, or none for the whole conversation."
        )
    return parts[: ends[turn - 1]]
