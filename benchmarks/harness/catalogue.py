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
    "growth": Size(4, 50),
    "cancel": Size(2000, 10),
    "import": Size(0, 0),
}
LONG_FACTOR = 10
"""In `growth`, `sessions` counts the long sessions, which have this many times `turns`."""


class Peer(NamedTuple):
    """A framework with a module in `adapters`. A floor is no framework, only a lower bound."""

    name: str
    title: str
    distribution: str
    pins: tuple[str, ...]
    store: str | None
    on_trio: bool = False
    floor: bool = False


GREENROOM = Peer("greenroom", "Greenroom", "greenroom", pins=(), store="SQLite", on_trio=True)

_PYDANTIC = "pydantic==2.14.4"
_OTHERS = (
    Peer(
        name="trio",
        title="Bare trio floor",
        distribution="trio",
        pins=("trio==0.35.0",),
        store=None,
        on_trio=True,
        floor=True,
    ),
    Peer(
        name="trio-codec",
        title="Trio floor with encoding",
        distribution="trio",
        pins=("trio==0.35.0", "cattrs==26.2.1"),
        store="SQLite with WAL, full sync and group commit",
        on_trio=True,
        floor=True,
    ),
    Peer(
        name="agno",
        title="Agno",
        distribution="agno",
        pins=(_PYDANTIC, "agno==3.1.10", "sqlalchemy[asyncio]==2.1.10", "aiosqlite==0.22.1"),
        store='SqliteDb with checkpoint="tool-batch"',
    ),
    Peer(
        name="autogen",
        title="AutoGen",
        distribution="autogen-agentchat",
        pins=(_PYDANTIC, "autogen-agentchat==0.7.5"),
        store=None,
    ),
    Peer(
        name="strands",
        title="Strands",
        distribution="strands-agents",
        pins=(_PYDANTIC, "strands-agents==1.70.0"),
        store='SnapshotSessionManager on files, with save_latest_on="message"',
    ),
    Peer(
        name="langgraph",
        title="LangGraph",
        distribution="langgraph",
        pins=(
            _PYDANTIC,
            "langgraph==1.3.6",
            "langgraph-prebuilt==1.2.0",
            "langgraph-checkpoint==4.4.2",
            "langgraph-checkpoint-sqlite==3.1.2",
            "aiosqlite==0.22.1",
            "langchain==1.7.1",
            "langchain-core==1.9.6",
        ),
        store='AsyncSqliteSaver with durability="sync"',
    ),
    Peer(
        name="openai-agents",
        title="OpenAI Agents",
        distribution="openai-agents",
        pins=(_PYDANTIC, "openai-agents==0.28.0", "openai==3.76.1"),
        store="SQLiteSession on one shared file",
    ),
    Peer(
        name="pydantic-ai",
        title="Pydantic AI",
        distribution="pydantic-ai-slim",
        pins=(_PYDANTIC, "pydantic-ai-slim[dbos]==2.82.0", "dbos==3.9.0", "sqlalchemy==2.1.10"),
        store="DBOS on SQLite, with model calls and tool calls as steps",
    ),
    Peer(
        name="deepstrike",
        title="DeepStrike",
        distribution="deepstrike",
        pins=(_PYDANTIC, "deepstrike==0.2.77"),
        store="FileSessionLog",
    ),
)
PEERS = {peer.name: peer for peer in (GREENROOM, *_OTHERS)}
DEFAULT_PEERS = ("trio", "agno", "autogen")
