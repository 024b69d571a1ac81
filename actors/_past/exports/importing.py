"""Imports a tree as its lines arrive. Its root is sealed from the first write until the last."""

from contextlib import suppress

from attrs import evolve

from greenroom.actors._inputs import checked_label, optional_label
from greenroom.actors._past.errors import SessionExists
from greenroom.actors._past.exports import checks, lines
from greenroom.actors._past.exports.members import MemberImport
from greenroom.actors._past.exports.reading import Reader
from greenroom.actors._past.exports.snapshot import run_of
from greenroom.actors._past.keeper import Keeper
from greenroom.actors._past.listing import SEAL
from greenroom.actors._past.replay import Replay
from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, KeyState, KeyTaken
from greenroom.effects._stores.errors import DuplicateKey, InboxFull
from greenroom.effects._stores.records import (
    Lease,
    Letter,
    RunRequest,
    SessionKey,
    StoredRun,
    approval_id_of,
)
from greenroom.effects._stores.writes import (
    Cancel,
    Decide,
    Post,
    Submit,
    Subscribe,
    Unsubscribe,
    Withdraw,
)
from greenroom.kernel import ApprovalResult, CancelOperation, PreloadHistory

_RUNS_PER_WRITE = 256


async def import_tree(keeper: Keeper, viewer: str | None, reader: Reader) -> SessionKey:
    """Store the tree that `reader` has, and give its root. Raises `ImportRefused`."""
    async with keeper.holding():
        try:
            root, agent = await _read_header(reader, viewer)
            await _TreeImport(keeper, await keeper.create(root), agent, reader).run()
        except SessionExists as error:
            raise reader.refusal(f"{error} Delete it first, or use another store.") from None
        except DuplicateKey:
            raise reader.damage("two runs before it have the same key") from None
        except InboxFull:
            raise reader.damage("there are more letters than an inbox holds") from None
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            if reader.source_failed:
                raise
            raise reader.damage(str(error)) from None
        keeper.keep()
    return root


async def _read_header(reader: Reader, viewer: str | None) -> tuple[SessionKey, str]:
    header = await reader.take(lines.Header)
    assert header is not None, "a reader refuses any other first line"
    root = SessionKey(optional_label("tenant", header.tenant), checked_label("id", header.id))
    if not root.visible_to(viewer):
        whose = "the operator" if root.tenant is None else f"tenant {root.tenant!r}"
        raise reader.refusal(
            f"the session belongs to {whose}, not to {viewer!r}, and an import does not change "
            "that. Import it as the operator."
        )
    return root, optional_label("agent", header.agent or None) or ""


class _TreeImport:
    def __init__(self, keeper: Keeper, lease: Lease, agent: str, reader: Reader) -> None:
        self._keeper = keeper
        self._services = keeper.services
        self._lease = lease
        self._root = lease.root
        self._agent = agent
        self._reader = reader
        self._runs: dict[str, StoredRun] = {}
        self._ended: set[str] = set()
        self._approvals: set[str] = set()

    async def run(self) -> None:
        blank = Replay(self._root, self._lease).append(final=False)
        await self._keeper.write(evolve(blank, checkpoint=SEAL))
        await self._read_runs()
        if self._agent:
            await self._name_the_agent()
        root = await self._read_sessions()
        await self._withdraw_the_rest(root)
        while letter := await self._reader.take(lines.Unread):
            await self._post(letter, root)
        subscriptions = await self._read_subscriptions()
        claims = []
        while claim := await self._reader.take(Claim):
            claims.append(self._checked_claim(claim))
        await self._reader.finish()
        await self._claim(claims)
        # Last, so that nobody publishes to a session that cannot yet be run.
        await self._keeper.write(root.append(final=True), *subscriptions)

    async def _read_runs(self) -> None:
        unsaved: list[RunRequest] = []
        keys = await self._services.store.unsettled_keys(None)
        # A key outlives its session, and whoever has its run's id could end it.
        foreign = {run_of(claim) for claim in keys if claim.key.tenant != self._root.tenant}
        while run := await self._reader.take(StoredRun):
            request = run.request
            checks.check_run(request, self._root, self._runs)
            if request.id in foreign or await self._services.store.run(request.id):
                raise self._clash(request)
            self._runs[request.id] = run
            unsaved.append(request)
            if len(unsaved) == _RUNS_PER_WRITE:
                await self._submit(unsaved)
                unsaved.clear()
        await self._submit(unsaved)
        # Submitting a run whose id has been taken meanwhile succeeds, and does nothing.
        stored = {run.request.id for run in await self._services.store.runs(self._root)}
        for run in self._runs.values():
            if run.request.id not in stored:
                raise self._clash(run.request)

    async def _name_the_agent(self) -> None:
        """A session that has never run got its agent from a post or a subscription, maybe gone."""
        at_ms = self._services.host.now_ms()
        await self._keeper.write(
            Subscribe(session=self._root, agent=self._agent, topic="", at_ms=at_ms),
            Unsubscribe(session=self._root, topic=""),
        )

    async def _read_subscriptions(self) -> list[Subscribe]:
        found = []
        while line := await self._reader.take(lines.Listening):
            agent, topic = checked_label("agent", line.agent), checked_label("topic", line.topic)
            found.append(Subscribe(session=self._root, agent=agent, topic=topic))
        return found

    async def _submit(self, runs: list[RunRequest]) -> None:
        for run in runs:
            if run.parent_id is not None:
                await self._check_is_unused(run)
        await self._keeper.write(*(Submit(run, self._lease) for run in runs))

    async def _check_is_unused(self, child: RunRequest) -> None:
        inbox = await self._services.store.inbox(child.session)
        steps = await self._services.store.journal(child.session, after=0, limit=1)
        if inbox.tree.number or inbox.runs or steps:
            raise self._clash(child)

    def _clash(self, run: RunRequest) -> Exception:
        return self._reader.refusal(
            f"the ids of run {run.id!r} are in use by another session. Use another store."
        )

    async def _read_sessions(self) -> Replay:
        root = await self._read_session(self._root)
        asked_for = root.children
        for run in (each.request for each in self._runs.values() if each.request.parent_id):
            if asked_for.get(run.id) != (run.session.id, run.parent_id):
                raise ValueError(f"no step before it asks for the sub-agent's run {run.id!r}")
            asked_for |= (await self._read_session(run.session)).children
        return root.replay

    async def _read_session(self, key: SessionKey) -> MemberImport:
        if await self._reader.take(lines.Member) != lines.Member(key.id):
            raise ValueError(f"session {key.id!r} should begin here")
        member = MemberImport(key, self._lease, self._runs, self._keeper)
        await member.read(self._reader)
        self._ended |= member.ended
        self._approvals.update(member.open_approvals())
        return member

    async def _withdraw_the_rest(self, root: Replay) -> None:
        """A run that has a result and no step that ends it was cancelled in the queue."""
        for id, stored in self._runs.items():
            run, result = stored.request, stored.result
            if result is not None and id not in self._ended:
                if run.parent_id is not None or id == root.kernel.run_id:
                    raise ValueError(f"the last steps of run {id!r} are missing before it")
                await self._keeper.write(
                    Withdraw(
                        run=run, lease=self._lease, result=result, at_ms=run.created_ms, quiet=True
                    )
                )

    async def _post(self, letter: lines.Unread, root: Replay) -> None:
        host, run_id = self._services.host, letter.run_id
        match letter.event:
            case ApprovalResult() as answer:
                id = approval_id_of(run_id, answer.effect_id)
                if run_id not in self._runs or id not in self._approvals:
                    raise ValueError("the decision answers no open request of this session")
                self._approvals.remove(id)
                token = host.new_id("decision")
                await self._keeper.write(Decide(approval_id=id, token=token, answer=answer))
            case CancelOperation(reason=reason) if run_id in self._runs:
                await self._keeper.write(Cancel(run_id, reason))
            case command if not run_id:
                checks.check_command(command)
                # Its key is a new one, since a forged key could shut out another tenant's letter.
                posted = Letter(key=host.new_id("letter"), run_id="", event=command)
                await self._keeper.write(
                    Post(root=self._root, agent=self._agent, letter=posted, at_ms=host.now_ms())
                )
            case PreloadHistory() as note:
                # A settlement's note may not fit in the inbox, so it goes to where it was bound.
                root.step(note, run_id=root.kernel.run_id or "", at_ms=host.now_ms())
            case _:
                raise ValueError("the letter is for no run of this session")

    def _checked_claim(self, claim: Claim) -> Claim:
        checked_label("token", claim.token)
        if claim.key.tenant != self._root.tenant or run_of(claim) not in self._runs:
            raise ValueError("the idempotency key belongs to another session")
        if claim.state is KeyState.COMPLETED or claim.expires_ms is not None:
            raise ValueError("the idempotency key is not an unsettled one")
        return claim

    async def _claim(self, claims: list[Claim]) -> None:
        """A key that another call holds here stays with that call, and guards as well."""
        now_ms = self._services.host.now_ms()
        for claim in claims:
            if await self._services.store.claim_on(claim.key, now_ms) is None:
                self._keeper.unless_kept(EndKey(token=claim.token, at_ms=now_ms, state=None))
                with suppress(KeyTaken):
                    await self._keeper.write(BeginKey(claim=claim, at_ms=now_ms))
