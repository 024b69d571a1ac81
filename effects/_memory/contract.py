"""The checks that every bank must pass. They hold for searching by words and by meaning alike."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from attrs import evolve

from greenroom.effects._expecting import expect
from greenroom.effects._memory.bank import MemoryBank, MemoryConflict
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope

Check: TypeAlias = Callable[[MemoryBank], Awaitable[None]]

_SCOPE = MemoryScope("acme", "ana")
_NOW_MS = 1_800_000_000_000
_DAY_MS = 86_400_000
_TEA = "Ana drinks green tea every morning"
_AWKWARD = ("a\0b", "'\"; --%_\\?$1", "NOT (x* OR ^y:) & !z <-> NEAR/2", "é\u2028🎭", "{}", "-")


async def check_memory_bank(open_empty: Callable[[], Awaitable[MemoryBank]]) -> None:
    """Check that a bank does what agents rely on. Call it from any async test.

    Each check calls `open_empty` for a bank with nothing in it, which is the caller's to close.
    Raises an `ExceptionGroup` with an error for each check that failed, and its name in a note.
    It does not check that records survive a crash, or how well they are ranked.
    """
    failures = []
    for name, check in CHECKS.items():
        bank = await open_empty()
        if await _listed(bank):
            raise ValueError("open_empty gave a bank that is in use. Give a new one each time.")
        try:
            await check(bank)
        except Exception as failure:
            failure.add_note(f"In {name}")
            failures.append(failure)
    if failures:
        raise ExceptionGroup(f"The bank failed {len(failures)} of {len(CHECKS)} checks", failures)


def _record(name: str, content: str = _TEA, **changes: Any) -> MemoryRecord:
    record = MemoryRecord(id=name, scope=_SCOPE, name=name, content=content, description=content)
    return evolve(record, **{"created_ms": _NOW_MS, "updated_ms": _NOW_MS, **changes})


async def _hits(bank: MemoryBank, now_ms: int = _NOW_MS, **changes: Any) -> list[MemoryHit]:
    query = evolve(MemoryQuery(scope=_SCOPE, text=_TEA), **changes)
    return await bank.search(query, now_ms=now_ms)


async def _found(bank: MemoryBank, now_ms: int = _NOW_MS, **changes: Any) -> list[str]:
    return sorted(hit.record.id for hit in await _hits(bank, now_ms, **changes))


async def _listed(
    bank: MemoryBank, scope: MemoryScope = _SCOPE, now_ms: int = _NOW_MS
) -> list[MemoryRecord]:
    return await bank.records(scope, after="", limit=99, now_ms=now_ms)


async def check_a_saved_record_comes_back_whole(bank: MemoryBank) -> None:
    record = _record("tea", kind="user", author="host", trust="host_verified", confidence=0.5)
    record = evolve(record, pinned=True, ttl_days=1.5)
    expect([await bank.save(record), await bank.save(record)], [record, record])
    expect([hit.record for hit in await _hits(bank)], [record])
    expect(await _listed(bank), [record])


async def check_an_update_keeps_the_id_the_age_and_the_recalls(bank: MemoryBank) -> None:
    await bank.save(_record("drink", updated_ms=_NOW_MS + 9))
    await bank.note_recalled(_SCOPE, ["drink"], at_ms=_NOW_MS, token="token")
    update = _record("drink", "Black coffee", id="new", created_ms=1, trust="user_asserted")
    kept = evolve(update, id="drink", created_ms=_NOW_MS, updated_ms=_NOW_MS + 9)
    kept = evolve(kept, recall_count=1, last_recalled_ms=_NOW_MS)
    expect(await bank.save(update), kept)
    expect([hit.record for hit in await _hits(bank, text="Black coffee")], [kept])
    await bank.save(_record("drink", id="other", kind="user"))
    expect([record.id for record in await _listed(bank)], ["drink", "other"])


async def check_an_id_names_one_record_of_a_scope(bank: MemoryBank) -> None:
    saved = [await bank.save(_record("a")), await bank.save(_record("b"))]
    for rival in (_record("c", id="a"), _record("b", id="a"), _record("a", kind="user")):
        try:
            await bank.save(rival)
        except MemoryConflict:
            continue
        raise AssertionError(f"Expected MemoryConflict for {rival!r}")
    expect(await _listed(bank), saved)


async def check_hits_are_ranked_and_narrowed(bank: MemoryBank) -> None:
    await bank.save(_record("best"))
    await bank.save(_record("half", "Bo sells green tea", kind="user"))
    await bank.save(_record("least", "The invoices go out on Monday morning", kind="reference"))
    hits = await _hits(bank)
    scores = [hit.score for hit in hits]
    expect([hit.record.id for hit in hits[:2]], ["best", "half"])
    expect(scores, sorted((score for score in scores if 0 <= score <= 1), reverse=True))
    expect(await _found(bank, top_k=1), ["best"])
    expect(await _found(bank, top_k=1, kinds=("user", "feedback")), ["half"])
    expect(await _found(bank, min_score=(scores[0] + scores[1]) / 2), ["best"])


async def check_a_recall_counts_once_and_a_search_does_not(bank: MemoryBank) -> None:
    await bank.save(_record("a"))
    await bank.save(_record("b"))
    await _hits(bank)
    for token, ids, late in (("1", "ab", 1), ("2", "az", 2), ("1", "ab", 3)):
        await bank.note_recalled(_SCOPE, list(ids), at_ms=_NOW_MS + late, token=token)
    for records in (await _listed(bank), [hit.record for hit in await _hits(bank)]):
        recalls = {each.id: (each.recall_count, each.last_recalled_ms) for each in records}
        expect(recalls, {"a": (2, _NOW_MS + 2), "b": (1, _NOW_MS + 1)})


async def check_scopes_share_nothing(bank: MemoryBank) -> None:
    ours = await bank.save(_record("tea"))
    before = await _hits(bank, text="green socks")
    for names in (("other", "ana"), ("acme", "bo"), (None, "ana"), ("acm", "eana")):
        scope = MemoryScope(*names)
        expect((await _found(bank, scope=scope), await _listed(bank, scope)), ([], []))
        expect(await bank.forget(scope, "tea"), False)
        theirs = _record("theirs", id="tea", scope=scope)
        expect(await bank.save(theirs), theirs)
        await bank.note_recalled(scope, ["tea"], at_ms=_NOW_MS, token="same")
        expect([record.recall_count for record in await _listed(bank, scope)], [1])
    expect((await _hits(bank, text="green socks"), await _listed(bank)), (before, [ours]))


async def check_a_record_expires_unless_it_is_pinned(bank: MemoryBank) -> None:
    end = _NOW_MS + _DAY_MS
    await bank.save(_record("pinned", "Bo sells green tea", ttl_days=1, pinned=True))
    await bank.save(_record("brief", ttl_days=1))
    expect(await _found(bank, end - 1), ["brief", "pinned"])
    expect(await _found(bank, end, top_k=1), ["pinned"])
    page = await bank.records(_SCOPE, after="", limit=1, now_ms=end)
    expect([record.id for record in page], ["pinned"])
    afresh = _record("brief", id="afresh", created_ms=end, updated_ms=end)
    expect(await bank.save(afresh), afresh)


async def check_a_forgotten_record_is_gone(bank: MemoryBank) -> None:
    await bank.save(_record("gone"))
    kept = await bank.save(_record("kept"))
    expect([await bank.forget(_SCOPE, "gone"), await bank.forget(_SCOPE, "gone")], [True, False])
    expect((await _found(bank), await _listed(bank)), (["kept"], [kept]))
    expect((await bank.save(_record("gone", id="again"))).id, "again")


async def check_records_are_paged_by_id(bank: MemoryBank) -> None:
    for name in "cadb":
        await bank.save(_record(name))
    for after, expected in (("", "ab"), ("b", "cd"), ("bb", "cd"), ("d", "")):
        page = await bank.records(_SCOPE, after=after, limit=2, now_ms=_NOW_MS)
        expect("".join(record.id for record in page), expected)


async def check_any_text_is_kept_and_is_safe_to_search_for(bank: MemoryBank) -> None:
    for text in _AWKWARD:
        record = _record(text, f"{text} {_TEA}", id="id", scope=MemoryScope(text, text))
        expect([await bank.save(record)], await _listed(bank, record.scope))
        expect(await _found(bank, scope=record.scope, text=record.content), ["id"])
        expect(await _found(bank, text=text), [])


CHECKS: dict[str, Check] = {
    name: check
    for name, check in dict(globals()).items()
    if name.startswith("check_") and check is not check_memory_bank
}
