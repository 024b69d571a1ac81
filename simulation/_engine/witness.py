"""Reads the facts off the writes that land in the store."""

from greenroom.actors._agents.offers import SubAgent
from greenroom.actors._runs.events import HIDDEN
from greenroom.effects._idempotency.records import EndKey
from greenroom.effects._stores.records import (
    OpenApproval,
    RunRequest,
    SessionKey,
    derived_id,
    intent_id,
)
from greenroom.effects._stores.writes import Append, Decide, Intend, Submit, Withdraw, Write
from greenroom.kernel import (
    ApprovalSettled,
    ChildSpawned,
    Message,
    MessageAdded,
    Observation,
    RunFinished,
    RunResult,
    ToolCall,
    ToolGated,
)
from greenroom.simulation._checks.check import Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts
from greenroom.simulation._engine.world import World


class Witness:
    """Sees each write that landed, and ignores one that lands again after a reported failure."""

    def __init__(self, world: World) -> None:
        self.approvals: dict[str, OpenApproval] = {}
        self._world = world
        self._facts = world.facts
        self._spawns: dict[str, ToolCall] = {}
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
        parent = self._facts.runs.get(request.parent_id or "")
        spawn = self._spawns.get(request.id)
        if parent is None or spawn is None:
            agent, place = self._world.agents.get(request.id), str(request.session)
        else:
            offers = parent.agent.tools if parent.agent else ()
            agents = (o.agent for o in offers if isinstance(o, SubAgent) and o.name == spawn.name)
            agent, place = next(agents, None), f"{parent.place}/{spawn.id}"
        run = RunFacts(request, agent, parent, place)
        self._facts.runs[request.id] = self._facts.unfinished[request.id] = run
        if parent is not None:
            parent.children.append(run)
        self._world.record(
            "run_submitted", request.id, subject=request.path[-1], detail=request.prompt
        )

    def _appended(self, append: Append) -> None:
        self._step_seqs[append.session] = append.after_seq + len(append.records)
        self._world.judge(Check.appended, append)
        for record in append.records:
            if run := self._world.run(record.run_id):
                for observation in record.observations:
                    self._observed(run, observation, record.at_ms)

    def _observed(self, run: RunFacts, observation: Observation, at_ms: int) -> None:
        run_id = run.request.id
        match observation:
            case MessageAdded(message=message):
                self._message_added(run, message, at_ms)
            case ChildSpawned(spawn=spawn):
                self._spawns[derived_id("run", run_id, spawn.id)] = spawn.call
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
                approval = self.approvals[derived_id("approval", run_id, observation.effect_id)]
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

    def _message_added(self, run: RunFacts, message: Message, at_ms: int) -> None:
        run.calls.update((call.id, CallFacts(call)) for call in message.calls)
        run.rejections += message.role == "user" and message.code is not None
        if message.role != "tool":
            return
        call = run.calls.get(message.call_id or "")
        if call is None:
            self._world.broke(
                "G2", f"{run} got a result for {message.call_id}, which it never made."
            )
            return
        self._world.judge(Check.result_stored, run, call, message)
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
                grants, subject = self._facts.grants, (approval.run.session, call.name)
                grants[subject] = max(answer.level, grants.get(subject, 0))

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
