"""The events, effects and observations of context."""

from typing import ClassVar

from attrs import field, frozen

from greenroom.kernel._context.knowledge import Knowledge
from greenroom.kernel._context.settings import Tier
from greenroom.kernel._context.task import Task
from greenroom.kernel._values import checks
from greenroom.kernel._values.budgets import Usage
from greenroom.kernel._values.endings import Failure
from greenroom.kernel._values.messages import Message, clean_text


@frozen(kw_only=True)
class AddSystemMessage:
    """Add to the instructions, for the rest of the session."""

    kind: ClassVar[str] = "add_system_message"
    content: str = field(validator=checks.text(100_000))


@frozen(kw_only=True)
class AddKnowledge:
    """Add an entry, or stage the replacement of the one with its key."""

    kind: ClassVar[str] = "add_knowledge_message"
    entry: Knowledge


@frozen(kw_only=True)
class PageIn:
    """As `AddKnowledge`, for several entries."""

    kind: ClassVar[str] = "page_in"
    entries: tuple[Knowledge, ...]


@frozen(kw_only=True)
class RemoveKnowledge:
    """Stage the removal of an entry."""

    kind: ClassVar[str] = "remove_knowledge"
    key: str = field(validator=checks.text(256))


@frozen(kw_only=True)
class UpdateTask:
    """Overwrite the fields of the task that `update` gives."""

    kind: ClassVar[str] = "update_task"
    update: Task


@frozen(kw_only=True)
class ForceCompact:
    """Before the next model call, archive all that may be."""

    kind: ClassVar[str] = "force_compact"


@frozen(kw_only=True)
class SpoolLargeResult:
    """Keep a result for `read_result`, since the kernel keeps only a preview of it."""

    kind: ClassVar[str] = "spool_large_result"
    id: str
    position: int
    call_id: str
    tool: str
    output: str = field(repr=False)


@frozen(kw_only=True)
class SpoolResult:
    """Answers `SpoolLargeResult` with where it is kept, or with a `failure`."""

    kind: ClassVar[str] = "large_result_spool_result"
    effect_id: str
    spool_ref: str = field(default="", converter=clean_text)
    failure: Failure | None = None


@frozen(kw_only=True)
class ArchivePageOut:
    """Keep the messages at these `positions`, which have left the prompt as it showed them."""

    kind: ClassVar[str] = "archive_page_out"
    id: str
    action: Tier
    positions: tuple[int, ...]
    archived: tuple[Message, ...] = field(repr=False)
    summary: str = ""


@frozen(kw_only=True)
class ArchiveResult:
    """Answers `ArchivePageOut` with where they are kept, or with a `failure`."""

    kind: ClassVar[str] = "page_out_archive_result"
    effect_id: str
    archive_ref: str = field(default="", converter=clean_text)
    failure: Failure | None = None


@frozen(kw_only=True)
class WriteSummary:
    """Have a model sum up `text`, which begins with the summaries so far."""

    kind: ClassVar[str] = "write_summary"
    id: str
    text: str = field(repr=False)
    max_characters: int


@frozen(kw_only=True)
class SummaryResult:
    """Answers `WriteSummary`. With a `failure` or blank `text`, the keyword summary stands."""

    kind: ClassVar[str] = "summary_result"
    effect_id: str
    text: str = field(default="", converter=clean_text)
    usage: Usage = Usage()
    failure: Failure | None = None


@frozen(kw_only=True)
class Compressed:
    """The prompt was compacted, and differs from the last one from the message at an index on."""

    kind: ClassVar[str] = "compressed"
    action: Tier
    tokens_before: int
    tokens_after: int
    archived: int
    invalidates_prefix_at: int


@frozen(kw_only=True)
class ContextBudgetExceeded:
    """The instructions, tools, knowledge and task alone are too large for the window."""

    kind: ClassVar[str] = "context_budget_exceeded"
    tokens: int
    budget: int


@frozen(kw_only=True)
class KnowledgeBudgetExceeded:
    """Knowledge is over its share of the window. This comes once between boundaries."""

    kind: ClassVar[str] = "knowledge_budget_exceeded"
    tokens: int
    budget: int


@frozen(kw_only=True)
class KnowledgeSwept:
    """At a boundary, the entries with these keys left. One without a key is None."""

    kind: ClassVar[str] = "knowledge_swept"
    removed: tuple[str | None, ...]


@frozen(kw_only=True)
class LargeResultSpooled:
    """The host has a result of `size` bytes, of which the model sees a preview."""

    kind: ClassVar[str] = "large_result_spooled"
    call_id: str
    size: int
    spool_ref: str


@frozen(kw_only=True)
class PageOutArchived:
    """The host has `count` messages that left the prompt."""

    kind: ClassVar[str] = "page_out_archived"
    count: int
    archive_ref: str


@frozen(kw_only=True)
class TaskUpdated:
    """The task as it now stands."""

    kind: ClassVar[str] = "task_updated"
    task: Task


ContextCommand = (
    AddSystemMessage | AddKnowledge | PageIn | RemoveKnowledge | UpdateTask | ForceCompact
)
ContextEffect = SpoolLargeResult | ArchivePageOut | WriteSummary
ContextAnswer = SpoolResult | ArchiveResult | SummaryResult
ContextObservation = (
    Compressed
    | ContextBudgetExceeded
    | KnowledgeBudgetExceeded
    | KnowledgeSwept
    | LargeResultSpooled
    | PageOutArchived
    | TaskUpdated
)
