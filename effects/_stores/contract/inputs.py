"""Runs, and what others send to a tree."""

from greenroom import kernel as k
from greenroom.effects._stores.contract.author import CANCELLED, Author
from greenroom.effects._stores.contract.expecting import expect, land, refuse, verdicts
from greenroom.effects._stores.errors import ApprovalClosed, DuplicateKey
from greenroom.effects._stores.records import Envelope, StoredRun, asked_run_id
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Cancel, Submit


async def _letters(store: Store, author: Author) -> list[tuple[str, object]]:
    return [(letter.run_id, letter.event) for letter in (await store.inbox(author.key)).letters]


async def check_runs_queue_in_order_and_only_those_from_outside_are_inputs(store: Store) -> None:
    author = Author()
    runs = [author.request(name, path=(name,)) for name in ("z", "a", "m")]
    await land(store, Submit(runs[0]), author.acquire(), Submit(runs[1], author.lease))
    await land(store, Submit(runs[2]))
    inbox = await store.inbox(author.key)
    expect((inbox.runs, inbox.tree.inputs, inbox.tree.agent), (tuple(runs), 2, "z"))
    await land(store, author.withdraw("z"))
    expect((await store.inbox(author.key)).tree.agent, "a")


async def check_a_key_names_one_run_of_a_session(store: Store) -> None:
    author, other = Author(), Author("other")
    first = Submit(author.request("a", key="k"))
    second = Submit(author.request("b", key="k"))
    batch = [first, second, Submit(other.request("c", key="k"))]
    expect(await verdicts(store, *batch), [None, DuplicateKey, None])
    await land(store, author.acquire(), author.withdraw("a"))
    await refuse(store, DuplicateKey, second)
    expect(await store.run_by_key(author.key, "k"), StoredRun(first.run, CANCELLED))
    expect(await store.run("b"), None)


async def check_a_run_ends_once(store: Store) -> None:
    author = Author()
    await land(store, author.acquire(), author.start("run"), author.submit("queued"))
    child = Author("child", parent=author)
    await land(store, child.start("child"), child.append())
    expect([run.id for run in await store.unfinished_runs(None, limit=9)], ["run", "queued"])
    expect([run.id for run in await store.unfinished_runs(None, limit=1)], ["run"])
    child.reply("Child done")
    author.reply("Done")
    await land(store, child.append(), author.append())
    await land(store, *map(author.withdraw, ("run", "queued", "unknown")))
    done, queued, of_child = [run.result for run in await store.runs(author.key)]
    expect((done and done.text, of_child and of_child.text), ("Done", "Child done"))
    expect(queued, CANCELLED)
    expect(await store.unfinished_runs(None, limit=9), [])
    expect([(await store.load(each.key)).inbox.runs for each in (author, child)], [(), ()])


async def check_the_first_decision_waits_at_the_root_until_it_is_journaled(store: Store) -> None:
    root = Author()
    await land(store, *root.until_calling("run"))
    child = Author("child", parent=root)
    await land(store, *child.until_gated("child"))
    [approval] = await store.approvals(None, after=0, limit=9)
    expect([approval.request], child.pending(k.RequestApproval))
    expect((approval.run, await store.approval(approval.id)), (child.request("child"), approval))
    decision, rival = child.decide(), child.decide("other")
    expect(await verdicts(store, decision, rival), [None, ApprovalClosed])
    expect(await store.approval(approval.id), None)
    expect(await _letters(store, root), [("child", decision.answer)])
    child.step(decision.answer)
    await land(store, child.append(), decision)
    await refuse(store, ApprovalClosed, rival)
    expect(await _letters(store, root), [])


async def check_a_withdrawn_request_takes_no_decision(store: Store) -> None:
    author = Author()
    await land(store, *author.until_gated("run"))
    decision = author.decide()
    author.step(k.CancelOperation())
    expect(await verdicts(store, author.append(), decision), [None, ApprovalClosed])
    expect(await store.approvals(None, after=0, limit=9), [])


async def check_the_first_cancel_waits_until_its_run_ends(store: Store) -> None:
    author, user, deadline = Author(), k.CancelReason.USER, k.CancelReason.DEADLINE
    await land(store, *author.until_calling("run"), author.submit("queued"))
    await land(store, Cancel("queued", user), Cancel("run", deadline), Cancel("run", user))
    await land(store, Cancel("unknown", user))
    asked = [
        ("queued", k.CancelOperation(reason=user)),
        ("run", k.CancelOperation(reason=deadline)),
    ]
    expect(await _letters(store, author), asked)
    author.step(k.CancelOperation(reason=deadline))
    await land(store, author.append(), author.withdraw("queued"), author.submit("late"))
    await land(store, author.withdraw("late"), Cancel("late", user))
    expect(await _letters(store, author), [])
    expect((await store.inbox(author.key)).tree.inputs, 2)


async def check_a_question_that_is_given_up_is_cancelled_and_not_in_doubt(store: Store) -> None:
    asker, asked = Author("asker"), Author("asked")
    await land(store, *asker.until_calling("run"))
    doubt, envelope = asker.doubt(), Envelope(sender="asker", hops=1, asker="run")
    question = asked.request(asked_run_id(doubt.id), envelope=envelope)
    await land(store, Submit(question), asker.append(doubts=(doubt,)))
    inbox = await store.inbox(asked.key)
    expect((inbox.runs, [letter.run_id for letter in inbox.letters]), ((question,), [question.id]))
    expect(await store.doubts(None), [])
