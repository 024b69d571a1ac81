"""What the fake world knows of a session, across its runs."""

import math

from attrs import Factory, define

from greenroom.kernel import Event, MountCapability, ToolSpec, UnmountCapability


@define(eq=False)
class LetterFacts:
    """A command that was posted to a session."""

    event: Event
    stepped: bool = False
    acknowledged: bool = False


@define
class _Mount:
    present: bool
    pinned: bool = False
    turns_left: float = math.inf


@define(eq=False)
class SessionFacts:
    """`speaker` is the agent that a handoff gave it to."""

    speaker: str = ""
    grants: dict[str, int] = Factory(dict)
    """The level of each standing approval, by tool."""
    letters: dict[str, LetterFacts] = Factory(dict)
    alarms: int = 0
    """How many of its signals were critical, or could become so."""
    starts: list[tuple[str, int]] = Factory(list)
    """The tool, and the time of the reply, of each call that started with nobody asked."""
    _mounts: dict[str, _Mount] = Factory(dict)

    def waiting_letters(self) -> list[LetterFacts]:
        """Those that were acknowledged, and that no step has taken yet."""
        return [each for each in self.letters.values() if each.acknowledged and not each.stepped]

    def hand_to(self, speaker: str) -> None:
        """What was granted or counted for one agent is not for the next."""
        self.speaker, self.grants, self.starts = speaker, {}, []

    def obey(self, command: MountCapability | UnmountCapability, *, unseen: bool) -> None:
        """Take the host's word. If it is `unseen` by the next reply, a lease starts after that."""
        key = str(command.capability)
        if key in self._mounts and self._mounts[key].pinned:
            return
        self._mounts.pop(key, None)  # The latest word goes last.
        if isinstance(command, UnmountCapability):
            self._mounts[key] = _Mount(present=False)
        else:
            lease = None if command.pinned else command.lease_turns
            self._mounts[key] = _Mount(True, command.pinned, (lease or math.inf) + unseen)

    def count_turns(self, turns: int) -> None:
        """Shorten every lease."""
        for mount in self._mounts.values():
            mount.turns_left -= turns

    def word_on(self, tool: ToolSpec, *, in_open_turn: bool) -> bool | None:
        """Whether the host has a tool mounted, or None if it has never said."""
        own = f"{'agent' if tool.sub_agent else 'tool'}:{tool.name}"
        word = None
        for key, mount in self._mounts.items():
            if key in (own, tool.part_of):
                word = mount.present and mount.turns_left + in_open_turn > 0
                if key == own and (mount.pinned or not word):
                    break
        return word
