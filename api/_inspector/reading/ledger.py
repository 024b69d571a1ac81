"""A session's ledger."""

from greenroom.actors._runtime.core import Core
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.records import SessionKey


async def read_chain(core: Core, session: SessionKey) -> StoredChain:
    """As it stands, since a damaged one is shown too."""
    return await core.services.store.chain(session)
