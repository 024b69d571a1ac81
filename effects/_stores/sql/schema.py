"""The stored format. Stores outlive releases: any change here needs a new version.

Every `number` comes from the one row of `clock`. `session` and `tree` columns hold the number of a
session and of a root session. The operator's `tenant` is the empty text, which no tenant can be.
"""

from greenroom.effects._stores.errors import StoreError

FORMAT_VERSION = 1

_STATEMENTS = (
    "CREATE TABLE clock (number {integer} NOT NULL)",
    "INSERT INTO clock VALUES (0)",
    """CREATE TABLE owners (
        id TEXT PRIMARY KEY,
        process TEXT NOT NULL,
        expires_ms {integer} NOT NULL
    )""",
    # `name` is the tenant, a newline and the id.
    """CREATE TABLE sessions (
        number {integer} PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        tree {integer} NOT NULL,
        written_in_epoch {integer} NOT NULL,
        step_seq {integer} NOT NULL,
        observation_count {integer} NOT NULL,
        message_count {integer} NOT NULL,
        updated_ms {integer} NOT NULL,
        intents TEXT NOT NULL,
        ledger_length {integer} NOT NULL,
        ledger_head TEXT
    )""",
    "CREATE INDEX children ON sessions (tree) WHERE tree <> number",
    """CREATE TABLE trees (
        number {integer} PRIMARY KEY,
        tenant TEXT NOT NULL,
        epoch {integer} NOT NULL,
        owner TEXT,
        inputs {integer} NOT NULL,
        due_ms {integer},
        change {integer} NOT NULL,
        queue TEXT NOT NULL,
        latest_agent TEXT NOT NULL,
        agent TEXT
    )""",
    "CREATE INDEX trees_by_tenant ON trees (tenant, number)",
    "CREATE INDEX trees_by_change ON trees (change)",
    "CREATE INDEX owned_trees ON trees (owner) WHERE owner IS NOT NULL",
    "CREATE INDEX due_trees ON trees (agent, due_ms) WHERE owner IS NULL AND due_ms IS NOT NULL",
    """CREATE INDEX due_trees_by_tenant ON trees (tenant, agent, due_ms)
        WHERE owner IS NULL AND due_ms IS NOT NULL""",
    """CREATE TABLE checkpoints (
        session {integer} PRIMARY KEY,
        step_seq {integer} NOT NULL,
        checkpoint TEXT NOT NULL
    )""",
    """CREATE TABLE journal (
        session {integer} NOT NULL,
        step_seq {integer} NOT NULL,
        run_id TEXT NOT NULL,
        last_observation {integer},
        record TEXT NOT NULL,
        PRIMARY KEY (session, step_seq)
    )""",
    """CREATE INDEX journal_by_run ON journal (run_id, last_observation)
        WHERE last_observation IS NOT NULL""",
    """CREATE TABLE messages (
        session {integer} NOT NULL,
        position {integer} NOT NULL,
        message TEXT NOT NULL,
        PRIMARY KEY (session, position)
    )""",
    """CREATE TABLE ledger (
        session {integer} NOT NULL,
        position {integer} NOT NULL,
        entry TEXT NOT NULL,
        hash TEXT NOT NULL,
        PRIMARY KEY (session, position)
    ) {clustered}""",
    """CREATE TABLE runs (
        number {integer} PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        tenant TEXT NOT NULL,
        tree {integer} NOT NULL,
        session {integer} NOT NULL,
        key TEXT,
        request TEXT NOT NULL,
        result TEXT,
        budget TEXT
    )""",
    "CREATE INDEX runs_by_tree ON runs (tree)",
    "CREATE UNIQUE INDEX runs_by_key ON runs (session, key) WHERE key IS NOT NULL",
    "CREATE INDEX unfinished_runs ON runs (session) WHERE result IS NULL",
    "CREATE INDEX unfinished_roots ON runs (number) WHERE result IS NULL AND tree = session",
    """CREATE INDEX unfinished_roots_by_tenant ON runs (tenant, number)
        WHERE result IS NULL AND tree = session AND tenant <> ''""",
    """CREATE INDEX runs_by_budget ON runs (tenant, budget, number)
        WHERE result IS NULL AND budget IS NOT NULL""",
    """CREATE TABLE budgets (
        tenant TEXT NOT NULL,
        name TEXT NOT NULL,
        nanos {integer},
        tokens {integer},
        spent_nanos {integer} NOT NULL,
        spent_tokens {integer} NOT NULL,
        PRIMARY KEY (tenant, name)
    )""",
    "CREATE TABLE fundings (token TEXT PRIMARY KEY)",
    """CREATE TABLE approvals (
        number {integer} PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        tenant TEXT NOT NULL,
        tree {integer} NOT NULL,
        run_id TEXT NOT NULL,
        request TEXT NOT NULL
    )""",
    "CREATE INDEX approvals_by_tenant ON approvals (tenant, number)",
    "CREATE INDEX approvals_by_tree ON approvals (tree)",
    """CREATE TABLE doubts (
        number {integer} PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        tenant TEXT NOT NULL,
        tree {integer} NOT NULL,
        run_id TEXT NOT NULL,
        doubt TEXT NOT NULL
    )""",
    "CREATE INDEX doubts_by_tenant ON doubts (tenant, number)",
    "CREATE INDEX doubts_by_tree ON doubts (tree)",
    # An ending has no `subject`, since that is its run's result.
    """CREATE TABLE feed (
        number {integer} PRIMARY KEY,
        tenant TEXT NOT NULL,
        tree {integer} NOT NULL,
        run_id TEXT NOT NULL,
        at_ms {integer} NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT
    )""",
    "CREATE INDEX feed_by_tenant ON feed (tenant, number)",
    "CREATE INDEX feed_by_tree ON feed (tree)",
    # A consumed row stays, without its event, so that the write which added it can be repeated.
    """CREATE TABLE inbox (
        number {integer} PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        token TEXT NOT NULL,
        tree {integer} NOT NULL,
        run_id TEXT NOT NULL,
        event TEXT
    )""",
    "CREATE INDEX inbox_by_tree ON inbox (tree)",
    "CREATE INDEX unread_letters ON inbox (tree, number) WHERE event IS NOT NULL",
    # Only a completed key has `expires_ms`, and only an agent's has a `tree`.
    """CREATE TABLE idempotency (
        number {integer} PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        token TEXT NOT NULL UNIQUE,
        tenant TEXT NOT NULL,
        tree {integer},
        claim TEXT NOT NULL,
        expires_ms {integer}
    )""",
    "CREATE INDEX keys_by_expiry ON idempotency (expires_ms)",
    "CREATE INDEX keys_by_tree ON idempotency (tree) WHERE tree IS NOT NULL",
    """CREATE TABLE subscriptions (
        number {integer} PRIMARY KEY,
        tenant TEXT NOT NULL,
        topic TEXT NOT NULL,
        tree {integer} NOT NULL,
        agent TEXT NOT NULL,
        UNIQUE (tree, topic)
    )""",
    "CREATE INDEX subscribers ON subscriptions (tenant, topic, number)",
    # `scope` and `key` are digests, since an index may not hold the longest names.
    """CREATE TABLE memories (
        number {integer} PRIMARY KEY,
        tenant TEXT NOT NULL,
        scope TEXT NOT NULL,
        id TEXT NOT NULL,
        key TEXT NOT NULL UNIQUE,
        expires_ms {integer},
        record TEXT NOT NULL,
        UNIQUE (scope, id)
    )""",
    "CREATE INDEX memories_by_expiry ON memories (scope, expires_ms) WHERE expires_ms IS NOT NULL",
    "CREATE TABLE recalls (key TEXT PRIMARY KEY, at_ms {integer} NOT NULL) {clustered}",
    "CREATE INDEX recalls_by_time ON recalls (at_ms)",
)

# The `rowid` of `memory_words` is the number of a memory, and `words` are its tokens.
FTS5 = (
    """CREATE VIRTUAL TABLE memory_words USING fts5(
        kind UNINDEXED, expires_ms UNINDEXED, words, tokenize = ascii, detail = none, columnsize = 0
    )""",
)
TSVECTOR = (
    """CREATE TABLE memory_words (
        rowid BIGINT PRIMARY KEY,
        kind TEXT NOT NULL,
        expires_ms BIGINT,
        words TSVECTOR NOT NULL
    )""",
    # Every search would read the whole list of pending entries, whoever's they are.
    "CREATE INDEX memories_by_word ON memory_words USING GIN (words) WITH (fastupdate = off)",
)


def statements(*, integer: str, full_text: tuple[str, ...], clustered: str = "") -> list[str]:
    """What makes a blank database a store, with its type for 64-bit integers."""
    shared = [each.format(integer=integer, clustered=clustered) for each in _STATEMENTS]
    return [*shared, *full_text]


def check_format(version: int, store: str) -> None:
    """Raise `StoreError` unless this release knows the format. `store` begins the message."""
    if version != FORMAT_VERSION:
        raise StoreError(
            f"{store} has format {version}, and this Greenroom reads format {FORMAT_VERSION}. "
            "It was left as it is; upgrade Greenroom to use it."
        )
