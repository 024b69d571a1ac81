"""The checks that users run on a bank of their own. `check_store` runs them on the three stores."""

import pytest
from attrs import evolve

from greenroom.memory import MemoryScope, check_memory_bank
from support.banks import VectorBank


def opener(bank):
    async def open_empty():
        return bank()

    return open_empty


async def test_a_vector_bank_passes():
    await check_memory_bank(opener(VectorBank))


class IgnoresTenants(VectorBank):
    def live(self, scope, now_ms):
        return super().live(MemoryScope("acme", scope.namespace), now_ms)


class NeverExpires(VectorBank):
    def live(self, scope, now_ms):
        return super().live(scope, 0)


class CountsRepeats(VectorBank):
    async def note_recalled(self, *args, **options):
        self.tokens.clear()
        await super().note_recalled(*args, **options)


class FiltersAfterCutting(VectorBank):
    async def search(self, query, *, now_ms):
        hits = await super().search(evolve(query, kinds=()), now_ms=now_ms)
        return [hit for hit in hits if not query.kinds or hit.record.kind in query.kinds]


class Overwrites(VectorBank):
    async def save(self, record):
        self.scopes[record.scope][record.id] = record
        return record


@pytest.mark.parametrize(
    ("faulty", "check"),
    [
        (IgnoresTenants, "scopes_share_nothing"),
        (NeverExpires, "expires"),
        (CountsRepeats, "counts_once"),
        (FiltersAfterCutting, "ranked_and_narrowed"),
        (Overwrites, "an_update_keeps"),
        (Overwrites, "an_id_names_one"),
    ],
)
async def test_a_planted_fault_is_caught_and_named(faulty, check):
    with pytest.raises(ExceptionGroup, match=r"failed \d of") as caught:
        await check_memory_bank(opener(faulty))
    [failure] = [each for each in caught.value.exceptions if check in each.__notes__[0]]
    assert isinstance(failure, AssertionError)


async def test_a_bank_that_is_in_use_is_refused():
    bank = VectorBank()
    with pytest.raises(ValueError, match="Give a new one each time"):
        await check_memory_bank(opener(lambda: bank))
