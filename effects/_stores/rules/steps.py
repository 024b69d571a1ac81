"""What only a tree's owner may write: intents, steps and endings."""

from greenroom.effects._idempotency.records import BeginKey, KeyTaken
from greenroom.effects._stores.errors import LeaseLost
from greenroom.effects._stores.records import Doubt, Record, approval_id_of, asked_run_id, intent_id
from greenroom.effects._stores.rules import budgets
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.rules.inputs import cancel, cancel_key
from greenroom.effects._stores.rules.leasing import held_tree
from greenroom.effects._stores.rules.tables import Tables
from greenroom.effects._stores.writes import Append, Cancel, Intend, Withdraw
from greenroom.kernel import (
    ApprovalSettled,
    CancelReason,
    MessageAdded,
    RequestApproval,
    RunFinished,
    RunResult,
    ToolGated,
)


def _heads(tables: Tables, write: Append | Intend) -> tuple[TreeHead, SessionHead]:
    tree, session = held_tree(tables, write.lease), tables.session(write.session)
    if session is None or session.root != tree.number or session.step_seq < write.after_seq:
        raise LeaseLost(write.session)
    # Steps that the writer has not seen are its own, being repeated, or else it is out of date.
    if session.step_seq > write.after_seq and session.epoch != write.lease.epoch:
        raise LeaseLost(write.session)
    return tree, session


def intend(tables: Tables, write: Intend) -> None:
    """Note that a call starts. A later owner may intend it again, if its contract allows that."""
    tree, session = _heads(tables, write)
    epoch = write.lease.epoch
    if session.intents.get(write.intent_id) == epoch:
        return
    if session.step_seq > write.after_seq:
        # A repeat. Either its call has ended since, or it was refused and must be again.
        if write.claim is not None:
            _check_still_held(tables, write.claim)
        return
    if write.claim is not None:
        tables.begin_key(write.claim, tree.number)
    session.intents[write.intent_id] = epoch
    tables.extend_ledger(session, [write.entry])


def _check_still_held(tables: Tables, begin: BeginKey) -> None:
    holder = tables.claim_on(begin.claim.key, begin.at_ms)
    if holder is None or holder.token != begin.claim.token:
        raise KeyTaken(holder or begin.claim)


def append(tables: Tables, write: Append) -> None:
    """Add steps, and keep the indexes in step with what they observed."""
    tree, session = _heads(tables, write)
    if session.step_seq > write.after_seq:
        return
    # Before the ending that a cancel stores with them, so that the feed has cause before effect.
    for doubt in write.doubts:
        _open_doubt(tables, session, doubt, write.quiet)
    for record in write.records:
        tables.add_record(session, record)
        session.step_seq = record.step_seq
        session.observation_count += len(record.observations)
        session.updated_ms = max(session.updated_ms, record.at_ms)
        _index(tables, tree, session, record, write.quiet)
    session.epoch, session.message_count = write.lease.epoch, write.message_count
    if write.entries:
        tables.extend_ledger(session, write.entries)
    for end in write.key_ends:
        tables.end_key(end)
    for key in write.letters:
        tables.consume_letter(tree.number, key)
    if write.charge is not None:
        budgets.charge(tables.purses, write.charge)
    if write.checkpoint is not None:
        tables.set_checkpoint(session, write.checkpoint)


def _open_doubt(tables: Tables, session: SessionHead, doubt: Doubt, quiet: bool) -> None:
    if asked := tables.run(asked_run_id(doubt.id)):
        # The call was a question, which is known to have arrived. Now nobody awaits the reply.
        cancel(tables, Cancel(asked.request.id, CancelReason.USER))
        return
    tables.add_doubt(tables.next_number(), session, doubt)
    if not quiet:
        _announce(tables, session, doubt.run_id, doubt.at_ms, doubt)


def _index(
    tables: Tables, tree: TreeHead, session: SessionHead, record: Record, quiet: bool
) -> None:
    run_id = record.run_id
    for observation in record.observations:
        match observation:
            case MessageAdded():
                if session.intents and (call_id := observation.message.call_id) is not None:
                    session.intents.pop(intent_id(call_id, of_effect=False), None)
                    session.intents.pop(intent_id(call_id, of_effect=True), None)
            case ToolGated(request=request):
                tables.add_approval(tables.next_number(), session, run_id, request)
                if not quiet:
                    _announce(tables, session, run_id, record.at_ms, request)
            case ApprovalSettled(effect_id=effect_id):
                approval_id = approval_id_of(run_id, effect_id)
                tables.remove_approval(approval_id)
                tables.consume_letter(tree.number, approval_id)
            case RunFinished(result=result):
                if _end(tables, tree, run_id, result) and not quiet:
                    _announce(tables, session, run_id, record.at_ms, result)


def withdraw(tables: Tables, write: Withdraw) -> None:
    """End a run that is still in the queue."""
    tree, session = held_tree(tables, write.lease), tables.session(write.run.session)
    if session is not None and write.run.id in tree.queue:
        _end(tables, tree, write.run.id, write.result)
        if not write.quiet:
            _announce(tables, session, write.run.id, write.at_ms, write.result)


def _end(tables: Tables, tree: TreeHead, run_id: str, result: RunResult) -> bool:
    """Says whether it was a root run."""
    tables.end_run(run_id, result)
    if tree.inputs:
        tables.consume_letter(tree.number, cancel_key(run_id))
    return tree.queue.pop(run_id, None) is not None


def _announce(
    tables: Tables,
    session: SessionHead,
    run_id: str,
    at_ms: int,
    subject: RequestApproval | Doubt | RunResult,
) -> None:
    tables.add_notice(tables.next_number(), session, run_id, at_ms, subject)
