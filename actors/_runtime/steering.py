"""What any process may tell a session besides a message. Each is a letter in its inbox."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Final

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.reach import team_of
from greenroom.actors._builtins.skills import activation_of
from greenroom.actors._errors import SessionBusy
from greenroom.actors._inputs import checked_text, json_object
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.starting import IfBusy
from greenroom.actors._sessions.children import CHILD_SESSION_ID
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._stores.records import Letter, SessionKey
from greenroom.effects._stores.writes import Post
from greenroom.kernel import (
    AddKnowledge,
    AddSystemMessage,
    Capability,
    Command,
    DeliverSignal,
    ForceCompact,
    Knowledge,
    MountCapability,
    RemoveKnowledge,
    Signal,
    SkillDeactivated,
    Task,
    UnmountCapability,
    UpdateTask,
)
from greenroom.kernel._governance.capabilities import CapabilityKind, key_of
from greenroom.kernel._signals.signal import Urgency


class Steering(ABC):
    """The methods of a session that change its course, during a run or between runs.

    Each is stored before it returns. A run acts on it within a second, and else the next run does.
    If 256 wait for a session already, it raises `InboxFull`.
    """

    def __init__(self, link: Link, agent: Definition[Any], key: SessionKey) -> None:
        self.id: Final = key.id
        self._link = link
        self._agent = agent
        self._key = key

    async def signal(
        self,
        text: str,
        *,
        urgency: Urgency = "normal",
        source: str | None = None,
        payload: Mapping[str, Any] | None = None,
        dedupe_key: str | None = None,
        coalesce_key: str | None = None,
        ttl: float | None = None,
        deadline: float | None = None,
        directive: bool = False,
        wake: bool = False,
    ) -> str:
        """Tell the model something at its next call, once, and give the signal's id.

        Args:
            urgency: "low" waits out a sleep, "normal" ends one, "high" also goes first, and
                "critical" also cancels the calls, children and approvals in flight.
            source: Who says so. The model sees this too.
            payload: JSON values for those who watch the run.
            dedupe_key: One that is among the session's last 256 has the signal ignored.
            coalesce_key: Signals that wait with the same one are shown as one, with their count.
            ttl: The seconds after which it is dropped unseen.
            deadline: The seconds after which, if unseen, it becomes one step more urgent.
            directive: Also keep it before the model from then on, as one of the last 8.
            wake: Start a run for it if no run sees it.
        """
        if not isinstance(wake, bool) or (wake and urgency == "low"):
            raise ValueError(f'wake={wake!r}: give True or False, and True only above "low".')
        host = self._link.core.services.host
        now_ms, ttl, deadline = host.now_ms(), _ms("ttl", ttl), _ms("deadline", deadline)
        signal = Signal(
            id=host.new_id("signal"),
            summary=checked_text("The signal", text),
            urgency=urgency,
            source=source,
            payload_json=json_object("payload", {} if payload is None else payload),
            timestamp_ms=now_ms,
            ttl_ms=ttl,
            deadline_ms=None if deadline is None else now_ms + deadline,
            dedupe_key=dedupe_key,
            coalesce_key=coalesce_key,
            directive=directive,
        )
        await self._post(DeliverSignal(signal=signal))
        if wake:
            await self._see_that_a_run_follows()
        return signal.id

    async def mount(
        self,
        name: str,
        *,
        kind: CapabilityKind | None = None,
        turns: int | None = None,
        pinned: bool = False,
    ) -> None:
        """Offer one of the agent's tools, sub-agents, skills or MCP servers, or its "memory".

        With `turns` it is a lease. One that is `pinned` can never be unmounted. `kind` tells
        namesakes apart.
        """
        capability = self._capability(name, kind)
        await self._post(MountCapability(capability=capability, lease_turns=turns, pinned=pinned))

    async def unmount(self, name: str, *, kind: CapabilityKind | None = None) -> None:
        """Stop offering it. Calls that have started go on; one that awaits approval is denied."""
        await self._post(UnmountCapability(capability=self._capability(name, kind)))

    async def activate_skill(self, name: str, *, turns: int | None = None) -> None:
        """Load a skill without waiting for the model to, for so many `turns` or its own lease."""
        skills = {s.name: s for agent in team_of(self._agent).values() for s in agent.skills}
        await self._post(activation_of(skills[self._capability(name, "skill").id], turns))

    async def deactivate_skill(self, name: str) -> None:
        """Put a skill away."""
        await self._post(SkillDeactivated(name=self._capability(name, "skill").id))

    async def update_task(
        self,
        *,
        criteria: Iterable[str] | None = None,
        plan: Iterable[str] | None = None,
        current_step: int | None = None,
        progress: str | None = None,
        scratchpad: str | None = None,
        blocked_on: Iterable[str] | None = None,
        preserved_refs: Iterable[str] | None = None,
        directives: Iterable[str] | None = None,
    ) -> None:
        """Change what every prompt ends with. What is left out stays, and what is empty is cleared.

        `preserved_refs` are the ids of calls whose results are not to be compacted. `directives`
        add to the earlier ones.
        """
        update = Task(
            criteria=criteria,
            plan=plan,
            current_step=current_step,
            progress=progress,
            scratchpad=scratchpad,
            blocked_on=blocked_on,
            preserved_refs=preserved_refs,
            directives=directives,
        )
        await self._post(UpdateTask(update=update))

    async def add_instructions(self, text: str) -> None:
        """Add a paragraph to the agent's instructions, for the rest of this session."""
        await self._post(AddSystemMessage(content=checked_text("The instructions", text)))

    async def add_knowledge(
        self, text: str, *, key: str | None = None, pinned: bool = False
    ) -> None:
        """Put text beside the instructions, in place of any with its `key`.

        Unless it is `pinned`, it may be dropped when knowledge is over its share of the window.
        """
        entry = Knowledge(checked_text("The knowledge", text), key=key, pinned=pinned)
        await self._post(AddKnowledge(entry=entry))

    async def remove_knowledge(self, key: str) -> None:
        """Withdraw the knowledge with this key."""
        await self._post(RemoveKnowledge(key=key))

    async def compact(self) -> None:
        """Before the next model call, sum up all but the task and the latest turns."""
        await self._post(ForceCompact())

    async def _see_that_a_run_follows(self) -> None:
        """All the signals of one run share one that follows it, so they never fill the queue."""
        try:
            await self._wake(if_busy="reject")
        except SessionBusy:
            ahead = await self._link.call(_first_run_id, self._key)
            await self._wake(key=ahead and f"wake after {ahead}")

    @abstractmethod
    async def _wake(self, *, if_busy: IfBusy = "queue", key: str | None = None) -> None:
        """Queue a run that ends at once unless a signal waits."""

    async def _post(self, command: Command) -> None:
        self._check_is_root()
        key = self._link.core.services.host.new_id("letter")
        await self._link.call(_post, self._key, self._agent.name, command, key)

    def _check_is_root(self) -> None:
        if CHILD_SESSION_ID.fullmatch(self.id):
            raise ValueError(f"Session {self.id!r} is a sub-agent's, and only its parent runs it.")

    def _capability(self, name: str, kind: CapabilityKind | None) -> Capability:
        role = self._link.core.options.roster.cast(self._agent)
        keys: dict[str, None] = {}
        for each in (role, *role.team.values()):
            keys |= dict.fromkeys(spec.part_of for spec in each.specs if spec.part_of)
            keys |= dict.fromkeys(map(key_of, each.specs))
            keys |= dict.fromkeys(f"skill:{skill.name}" for skill in each.settings.skills)
            for server in (getattr(server, "name", "") for server in each.servers):
                keys[f"mcp_server:{server}"] = None
                if isinstance(name, str) and name.startswith(f"{server}__"):
                    keys[f"tool:{name}"] = None
        known = [Capability(*key.split(":", 1)) for key in keys]  # type: ignore[arg-type]
        for capability in known:
            if capability.id == name and kind in (None, capability.kind):
                return capability
        near = get_close_matches(str(name), [each.id for each in known if each.id != name], 1)
        hint = f"Did you mean {near[0]!r}?" if near else "It must be defined with it."
        raise ValueError(f"Agent {role.name!r} has no {kind or 'capability'} {name!r}. {hint}")


def _ms(name: str, seconds: float | None) -> int | None:
    checked = checked_seconds(name, seconds)
    return None if checked is None else max(1, round(min(checked, 1e12) * 1000))


async def _first_run_id(core: Core, root: SessionKey) -> str | None:
    if (actor := core.sessions.actor_of(root)) and actor.runs:
        return next(iter(actor.runs))
    return next((run.id for run in (await core.services.store.inbox(root)).runs), None)


async def _post(core: Core, root: SessionKey, agent: str, command: Command, key: str) -> None:
    services = core.services
    letter = Letter(key=key, run_id="", event=command)
    post = Post(root=root, agent=agent, letter=letter, at_ms=services.host.now_ms())
    await services.journal.submit(post, then=lambda _: core.steward.visit_soon(root)).wait()
    await core.sessions.wait_loaded(root)
    if actor := core.sessions.actor_of(root):
        await actor.read_inbox()
