"""The five tiers. None splits a unit or drops the task, and what leaves is given back whole."""

from collections.abc import Callable, Collection, Iterable

from attrs import frozen

from greenroom.kernel._context import shortening, utility
from greenroom.kernel._context.settings import ContextSettings, Tier, threshold_of
from greenroom.kernel._context.units import Unit, flattened, tokens_in, units_of
from greenroom.kernel._values.history import Entry

_LEAST_SNIPPED_TOKENS = 50
_SNIPPED_SHARE = 0.05
_RESULTS_NOT_PROJECTED = 5
_LEAST_CARRIED_TOKENS = 100


@frozen(kw_only=True)
class Room:
    """A prompt may have `budget` tokens, of which all but its messages take `fixed`."""

    budget: int
    fixed: int

    def at(self, share: float) -> int:
        """The tokens of messages that fill `share` of the budget."""
        return int(share * self.budget) - self.fixed


class Compaction:
    """One attempt to make room. It changes only its own `units`.

    `concerns` is the text that makes a unit worth keeping, and `preserved` are the ids of calls
    whose results stay as they are. `action` is the highest tier that has changed anything.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        settings: ContextSettings,
        room: Room,
        *,
        task_position: int | None,
        concerns: str,
        preserved: Collection[str],
    ) -> None:
        self.units = units_of(entries, task_position)
        self.archived: list[Entry] = []
        self.action: Tier | None = None
        self._settings = settings
        self._room = room
        self._task_position = task_position
        self._concerns = concerns
        self._preserved = preserved

    @property
    def tokens(self) -> int:
        """The size of the messages that are left."""
        return sum(map(tokens_in, self.units))

    def run(self, tier: Tier, goal: int) -> None:
        """Go through the tiers up to `tier`, until the messages take at most `goal` tokens."""
        if self.tokens > goal:
            self.snip()
        if self.tokens > goal and tier is not Tier.SNIP:
            self.micro()
        if self.tokens > goal and tier.archives:
            self._collapse(tier, goal)
        if tier.archives and self.tokens > self._limit(Tier.RENEWAL):
            self._renew()

    def snip(self) -> None:
        """Cut the middle out of long plain messages."""
        most = max(_LEAST_SNIPPED_TOKENS, int(_SNIPPED_SHARE * self._room.budget))
        self._shorten(Tier.SNIP, self._middle(), lambda entry: shortening.snipped(entry, most))

    def micro(self) -> None:
        """Cut long results down to an excerpt."""
        self._shorten(Tier.MICRO, self._middle(), shortening.excerpted)

    def cut_outsized(self) -> None:
        """A unit that could never be shown whole must not push all the others out first."""
        room = self._room_beside_task()
        for index, unit in enumerate(self.units):
            if tokens_in(unit) > room > 0 and not self._is_task(unit):
                self.units[index] = _squeezed(unit, min(room, self._room.budget // 4))
                if self.units[index] != unit:
                    self.action = Tier.SNIP

    def _collapse(self, highest: Tier, goal: int) -> None:
        """Archive the least useful units. It is `AUTO` when there is room for none of them."""
        recent = max(0, len(self.units) - self._settings.recent_turns)
        if self._settings.collapse_narration:
            older = flattened(self.units[:recent])
            self._shorten(Tier.COLLAPSE, older, shortening.without_narration)
        units = self.units
        kept = set(filter(self._is_needed, range(len(units))))
        choices = [index for index in range(len(units)) if index not in kept]
        room = goal - sum(tokens_in(units[index]) for index in kept)
        tier = Tier.AUTO if room <= 0 and highest is not Tier.COLLAPSE else Tier.COLLAPSE
        self._keep(tier, kept | utility.best_within(units, choices, room, self._concerns))
        if self.tokens >= self._limit(Tier.COLLAPSE):
            results = [entry for entry in flattened(self.units) if entry.message.role == "tool"]
            self._shorten(tier, results[:-_RESULTS_NOT_PROJECTED], shortening.projected)

    def _renew(self) -> None:
        """Keep the task, the newest unit, what is pinned, and a short tail: each if it fits."""
        units, newest, before = self.units, len(self.units) - 1, self.tokens
        kept = {index for index, unit in enumerate(units) if self._is_task(unit)}
        room = self._room_beside_task()
        if units and newest not in kept:
            units[newest] = _squeezed(units[newest], room)
        carryover = max(_LEAST_CARRIED_TOKENS, int(self._settings.carryover * self._room.budget))
        for index in sorted(set(range(len(units))) - kept, reverse=True):
            size = tokens_in(units[index])
            carryover -= size
            is_wanted = index == newest or carryover >= 0 or self._is_pinned(units[index])
            if is_wanted and size <= room:
                room -= size
                kept.add(index)
        self._keep(Tier.RENEWAL, kept)
        if self.tokens < before:
            self.action = Tier.RENEWAL

    def _keep(self, tier: Tier, kept: set[int]) -> None:
        units = self.units
        # Providers want a user's message first, so a unit that lacks one keeps the one before it.
        opens = [index for index, unit in enumerate(units) if unit[0].message.role == "user"]
        start = min(kept.intersection(opens), default=0)
        needed = [index for index in sorted(kept) if index < start and self._is_needed(index)]
        if needed and tier is not Tier.RENEWAL:
            start = max((index for index in opens if index < needed[0]), default=start)
            kept = kept | {start}
        kept = {index for index in kept if index >= start}
        if len(kept) < len(units):
            self.archived += flattened(unit for i, unit in enumerate(units) if i not in kept)
            self.archived.sort(key=lambda entry: entry.position)
            self.units = [units[index] for index in sorted(kept)]
            self.action = tier

    def _shorten(self, tier: Tier, entries: list[Entry], shorten: Callable[[Entry], Entry]) -> None:
        changed = {}
        for entry in entries:
            is_spared = entry.position == self._task_position or self._is_preserved(entry)
            if not is_spared and (shorter := shorten(entry)) is not entry:
                changed[entry.position] = shorter
        if changed:
            self.units = [[changed.get(e.position, e) for e in unit] for unit in self.units]
            self.action = tier

    def _middle(self) -> list[Entry]:
        """All but the newest units, and unless there are few but the opening messages."""
        spared = self._settings.recent_turns
        older = flattened(self.units[:-spared])
        return older[spared:] if sum(map(len, self.units)) >= 3 * spared else older

    def _limit(self, tier: Tier) -> int:
        return self._room.at(threshold_of(tier, self._settings))

    def _room_beside_task(self) -> int:
        return self._limit(Tier.RENEWAL) - sum(map(tokens_in, filter(self._is_task, self.units)))

    def _is_task(self, unit: Unit) -> bool:
        return unit[0].position == self._task_position

    def _is_preserved(self, entry: Entry) -> bool:
        return shortening.is_protected(entry) or entry.message.call_id in self._preserved

    def _is_pinned(self, unit: Unit) -> bool:
        return self._is_task(unit) or any(map(self._is_preserved, unit))

    def _is_needed(self, index: int) -> bool:
        is_recent = index >= len(self.units) - self._settings.recent_turns
        return is_recent or self._is_pinned(self.units[index])


def _squeezed(unit: Unit, room: int) -> Unit:
    """The unit, shortened no more than it takes to fit, or as far as it goes."""
    steps: list[Callable[[Entry], Entry]] = [
        shortening.without_narration,
        lambda entry: shortening.snipped(entry, max(_LEAST_SNIPPED_TOKENS, room // 4)),
        shortening.without_long_arguments,
        shortening.excerpted,
        shortening.projected,
    ]
    for shorten in steps:
        if tokens_in(unit) > room:
            unit = list(map(shorten, unit))
    return unit
