"""Who plays the stored runs of a tree that is woken."""

from contextvars import Context, copy_context

from attrs import frozen

from greenroom.actors._agents.roles import Role
from greenroom.actors._agents.roster import Roster
from greenroom.actors._errors import UnknownAgent
from greenroom.actors._runs.caller import Caller, DepsFactory
from greenroom.actors._sessions.placement import NO_PLACEMENT
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import Inbox, RunRequest, SessionKey, Tree
from greenroom.kernel import CancelOperation, CancelReason, Limits


@frozen
class Part:
    """What a root run has that is not stored."""

    role: Role
    caller: Caller


@frozen(kw_only=True)
class Booking:
    """A stored run to take up, perhaps only to `cancel` it. One that is `stuck` cannot begin."""

    request: RunRequest
    part: Part
    cancel: CancelReason | None
    stuck: bool


class Casting:
    """Remembers the part of each run that this runtime has had, until that run ends.

    So a tree that was unloaded wakes with the same agent, deps and context variables.
    """

    def __init__(self, services: Services, roster: Roster, deps: DepsFactory | None) -> None:
        self.roster = roster
        self._services = services
        self._deps = deps
        self._parts: dict[SessionKey, dict[str, Part]] = {}
        # For runs that are woken. Those of whoever wakes one may be another tenant's.
        self._neutral_variables = copy_context()

    @property
    def remembers_any(self) -> bool:
        """Whether any run that it has had is still unfinished."""
        return bool(self._parts)

    def roots(self) -> list[SessionKey]:
        """The trees that it remembers runs of."""
        return list(self._parts)

    def remembers(self, root: SessionKey, run_id: str | None = None) -> bool:
        """Whether it remembers this run, or any run of the tree."""
        return root in self._parts and (run_id is None or run_id in self._parts[root])

    def part(self, role: Role, variables: Context, deps: object) -> Part:
        """The part of a run with this agent and this caller."""
        return Part(role, Caller(variables, deps, self._deps))

    def neutral_part(self, role: Role) -> Part:
        """The part of a run that has no caller here."""
        return self.part(role, self._neutral_variables.copy(), None)

    def remember(self, request: RunRequest, part: Part) -> None:
        """Keep a run's part."""
        self._parts.setdefault(request.root, {})[request.id] = part

    def forget(self, root: SessionKey, run_id: str) -> None:
        """Drop the part of a run that has ended, or was never stored."""
        if parts := self._parts.get(root):
            parts.pop(run_id, None)
            if not parts:
                del self._parts[root]

    async def forget_ended(self, tree: Tree) -> None:
        """Drop the parts of the runs that another runtime has finished."""
        if tree.agent is None:
            for run_id in list(self._parts.get(tree.root, ())):
                stored = await self._services.store.run(run_id)
                if stored is not None and stored.result is not None:
                    self.forget(tree.root, run_id)

    def can_play(self, request: RunRequest) -> bool:
        """Whether it knows the root agent of a run."""
        return self.remembers(request.root) or self.roster.resumable(request) is not None

    def check(self, role: Role, limits: Limits) -> None:
        """Raise ValueError if a run of `role` could not keep its promises here."""
        role.check_prices(limits)
        if self._services.placement is not None:
            self._services.placement.check(role)
        elif role.has_remote_children:
            raise ValueError(NO_PLACEMENT)
        self.check_deps(role)

    def check_deps(self, role: Role) -> None:
        """Raise ValueError if a run of `role` could wake without the deps that it needs."""
        services = self._services
        if services.placement is not None and not services.placement.is_worker:
            return
        if role.needs_deps and services.store.durable and self._deps is None:
            raise ValueError(
                f"Agent {role.name!r} has a tool that needs deps, and a run that wakes after a "
                "restart has no caller to give them. Pass open_runtime(deps=fn), where "
                "fn(tenant, metadata) builds them."
            )

    def book(self, inbox: Inbox, given: Role | None) -> tuple[list[Booking], RunRequest | None]:
        """The runs to take up, in order, and the first whose agent is unknown, if there is one.

        Those behind that one must wait for it, unless they are to be cancelled.
        """
        bookings, unknown = [], None
        cancels = self.cancels_in(inbox)
        for request in inbox.runs:
            part, cancel = self._part_of(request, given), cancels.get(request.id)
            if cancel is not None:
                part = part or self.neutral_part(Role(name=request.path[0]))
            elif part is None or unknown is not None:
                unknown = unknown or request
                continue
            else:
                self.check(part.role, request.limits)
            bookings.append(Booking(request=request, part=part, cancel=cancel, stuck=bool(unknown)))
        return bookings, unknown

    def cancels_in(self, inbox: Inbox) -> dict[str, CancelReason]:
        """Which runs of a tree must not go on, though they have no ending stored."""
        cancels, now = {}, self._services.host.now()
        for position, request in enumerate(inbox.runs):
            if any(later.interrupts for later in inbox.runs[position + 1 :]):
                cancels[request.id] = CancelReason.USER
            elif request.deadline is not None and request.deadline <= now:
                cancels[request.id] = CancelReason.DEADLINE
        for letter in inbox.letters:
            if isinstance(letter.event, CancelOperation):
                cancels[letter.run_id] = letter.event.reason
        return cancels | self._services.runs.owed_cancels(inbox.tree.root)

    def _part_of(self, request: RunRequest, given: Role | None) -> Part | None:
        if part := self._parts.get(request.root, {}).get(request.id):
            return part
        role = given if given and given.name == request.path[0] else self.roster.resumable(request)
        if role is None:
            return None
        return self.part(role, self._neutral_variables.copy(), self.roster.kept_deps(request))


def unknown_agent(request: RunRequest) -> UnknownAgent:
    """The error for a stored run that nobody here can play."""
    return UnknownAgent(
        f"Session {str(request.session)!r} has an unfinished run of agent {request.path[0]!r}. "
        f"List that agent in open_runtime(agents=...), or cancel run {request.id!r}."
    )
