"""Where each attempt at an item is run, so that a later pass can follow the trail."""

from attrs import evolve, frozen

from greenroom.actors._batches.brakes import was_interrupted
from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._stores.records import SessionKey, derived_id

# With the longest name and key, a session's id then still has under 256 characters.
_LENGTH_OF_A_SUFFIX = 22


@frozen
class Attempt:
    """The run of this `number` in `session`. `origin` is the session of the item's first one."""

    origin: SessionKey
    session: SessionKey
    number: int = 1

    @property
    def run_key(self) -> str:
        """The `key=` of its run."""
        return f"attempt {self.number}"

    def after(self, outcome: Outcome) -> "Attempt":
        """The next attempt, given how this one ended.

        It begins afresh, unless it goes on with interrupted work whose calls must not be repeated.
        """
        has_acted = self.number > 1 or outcome.usage.tool_calls or outcome.usage.sub_agents
        if has_acted and was_interrupted(outcome):
            return evolve(self, number=self.number + 1)
        # Named after the run, so that deleting the first session leaves no trail to the others.
        suffix = derived_id("retry", outcome.run_id, self.origin.id)[:_LENGTH_OF_A_SUFFIX]
        return Attempt(self.origin, SessionKey(self.origin.tenant, f"{self.origin.id}/{suffix}"))
