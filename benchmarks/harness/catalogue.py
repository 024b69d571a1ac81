"""The peers, their pinned versions, and the sizes of the scenarios."""

from typing import Any, NamedTuple, TypeAlias

Row: TypeAlias = dict[str, Any]
"""The figures of one run, as they pass between processes in JSON."""


class Size(NamedTuple):
    sessions: int
    turns: int


SCENARIOS = {
    "throughput": Size(200, 10),
    "durable": Size(100, 10),
    "growth": Size(1, 50),
    "http": Size(1000, 1),
    "cancel": Size(2000, 10),
    "import": Size(0, 0),
    "crowd": Size(1000, 1),
    "fairness": Size(1000, 2),
    "asyncio": Size(200, 10),
}
FACTOR = 100
"""`growth` compares with this many times the turns, and `crowd` with as many times the sessions."""


class Peer(NamedTuple):
    """A framework with a module in `adapters`. A floor is no framework, only a lower bound."""

    name: str
    title: str
    distribution: str
    pins: tuple[str, ...]
    store: str | None
    on_trio: bool = False
    floor: bool = False
    client: str | None = None
    switched_on: str = ""

    @property
    def is_rival(self) -> bool:
        """Whether it is another framework."""
        return not self.floor and self.distribution != GREENROOM.distribution

    def takes_part_in(self, scenario: str) -> bool:
        match scenario:
            case "durable":
                return self.store is not None
            case "http":
                return self.client is not None
            case "crowd" | "fairness" | "asyncio":
                return self == GREENROOM
            case "growth":
                # The other frameworks are too slow for 5,000 turns, or fail.
                return self.name in ("greenroom", "agno")
        return True


GREENROOM = Peer(
    "greenroom",
    "Greenroom",
    "greenroom",
    pins=(),
    store="SQLite with full sync",
    on_trio=True,
    switched_on="Its defaults: admission, ledger, budgets, journal and leases",
    client="OpenAIChat with max_concurrency=1000",
)

_PYDANTIC = "pydantic==2.14.4"
_OPENAI = "openai==3.76.1"
_OTHERS = (
    Peer(
        name="trio",
        title="Bare trio",
        switched_on="No framework: three tasks and three channels for each session",
        distribution="trio",
        pins=("trio==0.35.0",),
        store=None,
        on_trio=True,
        floor=True,
    ),
    Peer(
        name="trio-codec",
        title="Trio floor with encoding",
        switched_on="The same, with cattrs on arguments and JSON for each message",
        distribution="trio",
        pins=("trio==0.35.0", "cattrs==26.2.1"),
        store="SQLite with WAL, full sync and group commit",
        on_trio=True,
        floor=True,
    ),
    Peer(
        name="agno",
        title="Agno",
        switched_on="Its defaults, without telemetry; no database",
        distribution="agno",
        pins=(
            _PYDANTIC,
            _OPENAI,
            "agno==3.1.10",
            "sqlalchemy[asyncio]==2.1.10",
            "aiosqlite==0.22.1",
        ),
        store='SqliteDb with checkpoint="tool-batch"',
        client="OpenAIChat, with arun(stream=True)",
    ),
    Peer(
        name="autogen",
        title="AutoGen",
        switched_on="An AssistantAgent for each session; no team or runtime",
        distribution="autogen-agentchat",
        pins=(_PYDANTIC, _OPENAI, "autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5"),
        store=None,
        client="OpenAIChatCompletionClient, with model_client_stream=True",
    ),
    Peer(
        name="strands",
        title="Strands",
        switched_on="An Agent for each session; no printing or trimming of history",
        distribution="strands-agents",
        pins=(_PYDANTIC, _OPENAI, "strands-agents==1.70.0"),
        store='SnapshotSessionManager on files, with save_latest_on="message"',
        client="OpenAIModel, with one shared AsyncOpenAI",
    ),
    Peer(
        name="langgraph",
        title="LangGraph",
        switched_on="create_agent; no checkpointer or tracing",
        distribution="langgraph",
        pins=(
            _PYDANTIC,
            _OPENAI,
            "langchain-openai==1.8.11",
            "langgraph==1.3.6",
            "langgraph-prebuilt==1.2.0",
            "langgraph-checkpoint==4.4.2",
            "langgraph-checkpoint-sqlite==3.1.2",
            "aiosqlite==0.22.1",
            "langchain==1.7.1",
            "langchain-core==1.9.6",
        ),
        store='AsyncSqliteSaver with durability="sync"',
        client="ChatOpenAI with streaming=True",
    ),
    Peer(
        name="openai-agents",
        title="OpenAI Agents",
        switched_on="Its defaults, without tracing; no session",
        distribution="openai-agents",
        pins=(_PYDANTIC, _OPENAI, "openai-agents==0.28.0"),
        store="SQLiteSession on one shared file",
        client="OpenAIChatCompletionsModel, with run_streamed",
    ),
    Peer(
        name="pydantic-ai",
        title="Pydantic AI",
        switched_on="Its defaults; no instrumentation",
        distribution="pydantic-ai-slim",
        pins=(
            _PYDANTIC,
            _OPENAI,
            "pydantic-ai-slim[dbos,openai]==2.82.0",
            "dbos==3.9.0",
            "sqlalchemy==2.1.10",
        ),
        store="DBOS on SQLite, with model calls and tool calls as steps",
        client="OpenAIChatModel, with an event_stream_handler",
    ),
    Peer(
        name="deepstrike",
        title="DeepStrike",
        switched_on="Its journal, in memory; no compaction",
        distribution="deepstrike",
        pins=(_PYDANTIC, "deepstrike==0.2.77"),
        store="FileSessionLog",
    ),
)
PEERS = {peer.name: peer for peer in (GREENROOM, *_OTHERS)}
DEFAULT_PEERS = ("trio", "agno", "autogen", "strands")
