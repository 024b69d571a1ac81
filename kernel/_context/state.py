"""What a session remembers of its own prompts."""

from attrs import frozen

from greenroom.kernel._context.knowledge import Known


@frozen(kw_only=True)
class ContextState:
    """All of it changes seldom."""

    system: tuple[str, ...] = ()
    knowledge: tuple[Known, ...] = ()
    warned_of_knowledge: bool = False
    summaries: tuple[str, ...] = ()
    offers_reading: bool = False
    """Whether anything was ever cut short. The tool then stays, so that caches do."""
    tried_rank: int = 0
    """The highest of the mild tiers that has been tried since the last archiving."""
    compacted_at: int = -1
    """How long the conversation was at the last archiving."""
    forced: bool = False
    readable_from: int = 0
    """The first position that `read_result` may read, since a handoff may hide the rest."""
    ceiling: int | None = None
    """A budget below the configured one, learnt from a provider's refusal."""
