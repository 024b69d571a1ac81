"""Whatever goes in comes back the same."""

from collections.abc import Iterator

from attrs import evolve

from greenroom import kernel as k
from greenroom.effects._stores.contract.author import CANCELLED, Author
from greenroom.effects._stores.contract.expecting import expect, land
from greenroom.effects._stores.contract.steps import expect_restorable
from greenroom.effects._stores.records import StoredRun
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Submit

_AWKWARD = ("a\0b", "\x010\x011", "'\"; --%_\\?$1", "é\u2028🎭\U0010ffff\ufeff", "007", "7")


async def check_text_stays_as_it_is(store: Store) -> None:
    for text in _AWKWARD:
        author = Author(text, text)
        acquire = author.acquire(text)
        run = evolve(author.start(text, text).run, key=text, path=(text,))
        await land(store, acquire, Submit(run, author.lease), author.append())
        expect(await store.history(author.key), [k.Message("user", text)])
        expect(await store.run(text), StoredRun(run))
        expect(await store.run_by_key(author.key, text), StoredRun(run))
        expect(await store.records(text, after=0, limit=9), author.records[1:])
        expect(await store.run(text[:-1]), None)
        [listing] = await store.sessions(text, after=0, limit=9)
        expect((listing.tree.root, listing.tree.owner, listing.agent), (author.key, text, text))


async def check_events_and_observations_come_back(store: Store) -> None:
    for checkpoint in (False, True):
        author = Author(f"with checkpoints: {checkpoint}")
        runs = [f"{name} {checkpoint}" for name in ("one", "two", "three")]
        await land(store, author.acquire(), *map(author.submit, runs))
        for _ in _varied_steps(author, *runs):
            await land(store, author.append(checkpoint=checkpoint))
            await expect_restorable(store, author)
        expect(await store.journal(author.key, after=0, limit=99), author.records)
        stored = [each for run in runs for each in await store.records(run, after=0, limit=99)]
        expect(stored, [record for record in author.records if record.observations])


def _varied_steps(author: Author, one: str, two: str, three: str) -> Iterator[None]:
    """Three runs with steps of many kinds, which pause where much is pending."""

    def oldest(kind: type[k.Effect]) -> str:
        return author.pending(kind)[0].id

    failure = k.Failure(k.FailureKind.SERVER, "It broke.")
    opaque = k.Opaque(origin="chat", kind="reasoning", data="Hm.")
    author.run_id = one
    earlier = (k.Message("user", "Hi"), k.Message("assistant", "Yes?", opaque=(opaque,)))
    author.step(k.PreloadHistory(messages=earlier))
    author.step(k.Resume(run_id=one, limits=k.Limits(turns=None, seconds=90.5)))
    yield
    author.reply("On it.", *["refund"] * 4, "clerk")
    author.gate()
    author.step(k.ApprovalError(effect_id=oldest(k.RequestApproval), failure=failure))
    edit = k.ApprovalResult(effect_id=oldest(k.RequestApproval), approved=True, by="ana")
    author.step(evolve(edit, arguments_json='{"cents":1}', reason="Less."))
    author.gate(expires_in_ms=5)
    author.step(k.PreloadHistory(messages=earlier))
    yield
    author.step(k.TimerFired(effect_id=oldest(k.SetTimer)))
    author.step(k.Interrupted(effect_id=oldest(k.ExecuteTool), started=True))
    author.step(k.BudgetRefused(effect_id=oldest(k.ExecuteTool), budget=k.Budget.TOOL_CALLS))
    author.step(k.ToolResult(effect_id=oldest(k.ExecuteTool), text="", result=k.ResultKind.FAILED))
    yield
    author.step(k.SubAgentCompleted(effect_id=oldest(k.SpawnChild), result=CANCELLED))
    author.step(k.ProviderError(effect_id=oldest(k.CallProvider), failure=failure))
    author.start(two)
    costly = k.ToolSpec(name="refund", capability="a.b", cost=k.Amounts({"c": 0.5}), secret=True)
    author.step(k.PromptChanged(effect_id=oldest(k.CallProvider), instructions="", tools=(costly,)))
    author.reply("", "refund", "refund")
    effect = k.ProposedEffect(kind="custom", payload_json="{}", risk=k.Risk.HIGH)
    question = k.Question(reason="Why?", redacted_json="{}", effect=effect)
    author.step(
        k.ApprovalRequired(effect_id=oldest(k.ExecuteTool), arguments_json="{}", question=question)
    )
    yield
    author.step(k.ApprovalResult(effect_id=oldest(k.RequestApproval), approved=True, standing=True))
    attachments = k.Attachments(display=k.Display("Paid."), artifacts=(k.Artifact("receipt"),))
    paid = k.ToolResult(effect_id=oldest(k.ExecuteTool), text="Paid.", attachments=attachments)
    author.step(evolve(paid, images=(k.Image.from_bytes(b"GIF89a"),)))
    yield
    author.step(k.CompleteRun())
    author.start(three)
    shown = k.Interrupted(effect_id=oldest(k.CallProvider), started=True, text="Well")
    author.step(k.CancelOperation(reason=k.CancelReason.DEADLINE, outcomes=(shown,)))
    yield
