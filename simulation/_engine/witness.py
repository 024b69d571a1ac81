"""Reads the facts off the writes that land in the store."""

from greenroom.actors._agents.offers import Handoff, SubAgent
from greenroom.actors._agents.reach import team_of
from greenroom.actors._runs.events import HIDDEN
from greenroom.effects._idempotency.records import EndKey
from greenroom.effects._stores.budgets import BudgetKey
from greenroom.effects._stores.records import (
    OpenApproval,
    RunRequest,
    SessionKey,
    approval_id_of,
    derived_id,
    intent_id,
)
from greenroom.effects._stores.writes import (
    Append,
    Decide,
    Fund,
    Intend,
    Post,
    Submit,
    Withdraw,
    Write,
)
from greenroom.kernel import (
    ApprovalSettled,
    ChildSpawned,
    Message,
    MessageAdded,
    Observation,
    RunFinished,
    RunResult,
    SpawnChild,
    ToolGated,
    Verdict,
)
from greenroom.kernel._values.history import is_reply
from greenroom.simulation import _news as news
from greenroom.simulation._checks.check import Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts
from greenroom.simulation._checks.sessions import LetterFacts
from greenroom.simulation._engine import course
from greenroom.simulation._engine.world import World


class Witness:
    """Sees each write that landed, and ignores one that lands again after a reported failure."""

    def __init__(self, world: World) -> None:
        self.approvals: dict[str, OpenApproval] = {}
        self._world = world
        self._facts = world.facts
        self._spawns: dict[str, SpawnChild] = {}
        self._step_seqs: dict[SessionKey, int] = {}
        self._decision_tokens: dict[str, str] = {}

    def landed(self, write: Write) -> None:
        """Update the facts, and have them judged."""
        match write:
            case Submit(run=request) if request.id not in self._facts.runs:
                self._submitted(request)
            case Append() if write.after_seq >= self._step_seqs.get(write.session, 0):
                self._appended(write)
            case Intend():
                self._intended(write)
            case EndKey(state=None):
                self._released(write.token)
            case Post(root=root, letter=letter):
                self._facts.sessions[root].letters.setdefault(letter.key, LetterFacts(letter.event))
            case Fund():
                self._facts.budgets[write.budget].fund(write)
            case Decide():
                self._decided(write)
            case Withdraw() if write.run.id in self._facts.unfinished:
                self._ended(self._facts.runs[write.run.id], write.result)

    def _intended(self, intent: Intend) -> None:
        if call := self._call_of(intent.entry.effect_id or ""):
            call.intended = True
            call.effect_intended |= intent.intent_id == intent_id(call.call.id, of_effect=True)

    def _released(self, token: str) -> None:
        """A person has said that a call in doubt took no effect."""
        if call := self._call_of(token):
            call.acted = False

    def _call_of(self, effect_id: str) -> CallFacts | None:
        run_id, _, call_id = effect_id.rpartition(":")
        run = self._facts.runs.get(run_id)
        return run.calls.get(call_id) if run else None

    def _submitted(self, request: RunRequest) -> None:
        facts = self._facts
        parent, spawn = facts.runs.get(request.parent_id or ""), self._spawns.get(request.id)
        agent = self._world.agents.get(request.id)
        run = RunFacts(request, {}, facts.sessions[request.session], parent, str(request.session))
        if parent is not None and spawn is not None:
            launch = CallFacts(spawn.call, parent.offer_named(spawn.call.name))
            call = parent.calls.setdefault(spawn.call.id, launch)
            self._world.judge(Check.delegated, parent, call)
            call.child, run.place, run.terms = run, f"{parent.place}/{spawn.call.id}", spawn.terms
            agent = call.offer.agent if isinstance(call.offer, SubAgent) else None
            if isinstance(call.offer, SubAgent) and parent.graph is None:
                run.terms = call.offer.spec.child
        run.team = team_of(agent) if agent else {}
        facts.runs[request.id] = facts.unfinished[request.id] = run
        if run.budget is not None:
            facts.budgets[BudgetKey(request.session.tenant, run.budget)].spenders.append(run)
        if sender := self._world.senders.get(request.id):
            self._world.judge(Check.message_stored, sender, run)
            sender.sent[request.session] = request.id
        if parent is not None:
            parent.children.append(run)
        self._world.record(
            "run_submitted", request.id, subject=request.path[-1], detail=request.prompt
        )

    def _appended(self, append: Append) -> None:
        self._step_seqs[append.session] = append.after_seq + len(append.records)
        self._world.judge(Check.appended, append)
        letters = self._facts.sessions[append.session].letters
        for key in letters.keys() & append.letters:
            letters[key].stepped = True
        if append.charge and (payer := self._world.run(append.records[-1].run_id)):
            payer.charged += append.charge.spending.tokens
        for record in append.records:
            if run := self._world.run(record.run_id):
                course.take_input(run, record.event)
                for observation in record.observations:
                    self._world.judge(Check.observed, run, observation)
                    self._observed(run, observation, record.at_ms)

    def _observed(self, run: RunFacts, observation: Observation, at_ms: int) -> None:
        run_id = run.request.id
        match observation:
            case MessageAdded(message=message):
                self._message_added(run, message, at_ms)
            case ChildSpawned(spawn=spawn):
                self._spawns[derived_id("run", run_id, spawn.id)] = spawn
            case ToolGated(request=request):
                approval, call = OpenApproval(run.request, request), request.call
                self.approvals[approval.id] = approval
                run.calls[call.id].asked_about_effect = request.question.effect is not None
                self._world.record(
                    "approval_requested",
                    run_id,
                    subject=call.name,
                    call_id=call.id,
                    detail=HIDDEN if call.secret else run.redact(call.arguments_json),
                )
            case ApprovalSettled():
                approval = self.approvals[approval_id_of(run_id, observation.effect_id)]
                call_facts = run.calls[approval.request.call.id]
                if observation.verdict is Verdict.APPROVED and (offer := call_facts.offer):
                    call_facts.mounted &= run.has_mounted(offer.spec, in_open_turn=True)
                self._world.record(
                    "approval_settled",
                    run_id,
                    subject=approval.request.call.name,
                    call_id=approval.request.call.id,
                    status=str(observation.verdict),
                    detail=HIDDEN
                    if observation.secret
                    else observation.arguments_json or observation.reason or "",
                )
            case RunFinished(result=result):
                self._ended(run, result)
            case _:
                course.take_news(run, observation)
                detail = run.redact(news.words_for(observation))
                self._world.record("noted", run_id, subject=observation.kind, detail=detail)

    def _message_added(self, run: RunFacts, message: Message, at_ms: int) -> None:
        if is_reply(message) or message.calls:
            course.take_reply(run, message, at_ms)
        elif message.role == "user" and message.code == "round":
            run.turns = 0
        if message.role != "tool":
            return
        call = run.calls.get(message.call_id or "")
        if call is None:
            self._world.broke(
                "G2", f"{run} got a result for {message.call_id}, which it never made."
            )
            return
        self._world.judge(Check.result_stored, run, call, message)
        if isinstance(call.offer, Handoff) and not message.is_error:
            self._world.judge(Check.delegated, run, call)
        call.result, call.ended_ms = message, at_ms

    def _decided(self, decision: Decide) -> None:
        approval, answer = self.approvals[decision.approval_id], decision.answer
        if self._decision_tokens.setdefault(approval.id, decision.token) != decision.token:
            self._world.broke("G3", f"Request {approval.id} took a second decision.")
        self._facts.decided.add(approval.id)
        if answer.approved:
            call = approval.request.call
            facts = self._facts.runs[approval.run.id].calls[call.id]
            facts.approved_json = answer.arguments_json or call.arguments_json
            facts.approved_level = answer.level
            if answer.standing:
                grants = self._facts.sessions[approval.run.session].grants
                grants[call.name] = max(answer.level, grants.get(call.name, 0))

    def _ended(self, run: RunFacts, result: RunResult) -> None:
        run.result = result
        self._facts.unfinished.pop(run.request.id, None)
        self._world.record(
            "run_ended",
            run.request.id,
            subject=run.request.path[-1],
            status=str(result.termination),
            detail=result.failure.message if result.failure else result.text,
        )
        self._world.judge(Check.ending_stored, run)
