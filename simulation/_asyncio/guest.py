"""Has the production bridge take the trio run of a simulation for the guest of its loop."""

import trio

from greenroom.effects._bridge.guest import Visitor


class ResidentGuest:
    """Here trio runs the loop and not the other way round, so it neither comes nor goes."""

    is_leaving = False

    @property
    def token(self) -> trio.lowlevel.TrioToken:
        """That of the simulation."""
        return trio.lowlevel.current_trio_token()

    def admit(self, visitor: Visitor) -> None:
        """It stays anyway."""

    async def dismiss(self, visitor: Visitor) -> None:
        """It stays anyway."""
