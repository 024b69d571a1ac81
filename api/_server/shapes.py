"""The JSON of requests and replies. These docstrings are in the OpenAPI document."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from greenroom._server.attending import OnDisconnect
from greenroom.actors._past.listing import State
from greenroom.actors._runtime.starting import IfBusy
from greenroom.actors._runtime.status import RunState
from greenroom.kernel import CancelReason, ResultKind, Termination
from greenroom.kernel._signals.signal import Urgency
from greenroom.kernel._values.messages import Role

T = TypeVar("T")

Label = Annotated[str, Meta(min_length=1, max_length=256)]
Seconds = Annotated[float, Meta(gt=0, le=10**9)]
Cursor = Annotated[int, Meta(ge=0, lt=10**18)]
PageSize = Annotated[int, Meta(ge=1, le=1000)]


class Nothing(Struct, frozen=True, forbid_unknown_fields=True):
    """An empty object."""


class NewRun(Struct, frozen=True, forbid_unknown_fields=True):
    """A message to an agent, in the conversation `session_id` or in a new one.

    `agent` may be left out if the server has only one. In the `mode` `wait`, the reply comes when
    the run has ended or awaits a person; in `start`, once it is stored; in `stream`, as events.
    `images` are `data:` URLs, or others that the model's provider fetches.
    """

    prompt: Annotated[str, Meta(min_length=1)]
    agent: str | None = None
    session_id: Label | None = None
    mode: Literal["wait", "start", "stream"] = "wait"
    on_disconnect: OnDisconnect = "continue"
    if_busy: IfBusy = "queue"
    timeout: Seconds | None = None
    metadata: dict[str, Any] = {}
    images: tuple[str, ...] = ()
    dry_run: bool = False


class NewSignal(Struct, frozen=True, forbid_unknown_fields=True):
    """Something for the model to hear at its next call. `wake` starts a run if none sees it."""

    text: Annotated[str, Meta(min_length=1)]
    urgency: Urgency = "normal"
    source: Label | None = None
    payload: dict[str, Any] = {}
    dedupe_key: Label | None = None
    coalesce_key: Label | None = None
    ttl: Seconds | None = None
    deadline: Seconds | None = None
    wake: bool = False


class Approve(Struct, frozen=True, forbid_unknown_fields=True):
    """`arguments` replace those shown. A `standing` approval covers the session's later calls."""

    arguments: dict[str, Any] | None = None
    standing: bool = False


class Deny(Struct, frozen=True, forbid_unknown_fields=True):
    """The model reads the `reason`."""

    reason: str | None = None


class PageQuery(Struct, frozen=True):
    """`cursor` is the `next` of the page before."""

    cursor: Cursor | None = None
    limit: PageSize = 100


class RunQuery(Struct, frozen=True):
    """With `wait`, the reply comes when the run has ended or awaits a person."""

    wait: bool = False


class FeedQuery(Struct, frozen=True):
    """`after` is the id of the last event seen. `Last-Event-ID` wins over it."""

    after: Cursor | None = None


class EventsQuery(FeedQuery, frozen=True):
    """Whether the run is cancelled if this client leaves."""

    on_disconnect: OnDisconnect = "continue"


class Page(Struct, Generic[T], frozen=True):
    """Part of a list. Unless `next` is null, pass it as `cursor` for more."""

    items: list[T]
    next: str | None = None


class Problem(Struct, frozen=True):
    """`code` is for programs, and `message` names the cause and the fix."""

    code: str
    message: str


class Error(Struct, frozen=True):
    """Every refusal."""

    error: Problem


class Health(Struct, frozen=True):
    """The server takes requests."""

    status: Literal["ok"] = "ok"


class Receipt(Struct, frozen=True):
    """It is stored. `id` is that of the signal, the approval request or the session."""

    id: str


class Agent(Struct, frozen=True):
    """An agent or a workflow. `output_schema` is null if it answers in text."""

    name: str
    output_schema: dict[str, Any] | None


class Usage(Struct, frozen=True):
    """What a run and its sub-agents have used. `cost` is null unless the models have prices."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int
    model_calls: int
    tool_calls: int
    sub_agents: int
    cost: float | None
    spend: dict[str, float]


class Outcome(Struct, frozen=True):
    """The end of a run. `text` is its last reply. `output` is null unless it completed."""

    termination: Termination
    text: str
    output: Any
    incomplete: bool
    usage: Usage
    error: str | None
    cancel_reason: CancelReason | None
    speaker: str | None


class Run(Struct, frozen=True):
    """One message and all that follows from it. It is `waiting` for its `approval_ids`."""

    id: str
    agent: str
    session_id: str
    state: RunState
    approval_ids: tuple[str, ...]
    outcome: Outcome | None


class Session(Struct, frozen=True):
    """A conversation. `agent` is that of its latest run."""

    id: str
    tenant: str | None
    agent: str | None
    state: State
    message_count: int
    updated_at: datetime
    wakes_at: datetime | None


class Call(Struct, frozen=True):
    """A model's request to run a tool. The arguments of a secret tool are left out."""

    id: str
    name: str
    arguments: dict[str, Any]


class Message(Struct, frozen=True):
    """A tool's message answers `call_id`. A user's message with a `code` is from the host."""

    role: Role
    text: str
    calls: list[Call]
    incomplete: bool
    call_id: str | None
    tool: str | None
    result: ResultKind | None
    code: str | None
