"""How the writer and the reader each use a connection."""

from attrs import frozen

SCHEMA = "greenroom"
STALL_SECONDS = 3
"""How long a silent writer may keep the others waiting."""

# Every statement looks rows up by index. A plan made while a table was small must not scan it.
_SETTINGS = f"""SET search_path = {SCHEMA}; SET jit = off;
    SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET lock_timeout = '1s'; SET statement_timeout = '30s';"""

# The server's own timeout misses a writer that was paused halfway through a pipeline or a reply.
# Its name tells it from the session of a person, which is left alone.
END_STALLED_WRITER = f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_xid = (SELECT xmax FROM clock) AND wait_event_type = 'Client'
    AND state_change < clock_timestamp() - interval '{STALL_SECONDS}s'
    AND application_name = current_setting('application_name')""".encode()


@frozen(kw_only=True)
class Role:
    """The `settings` of a connection, how its transactions `begin`, and the `pauses` to retry."""

    settings: bytes
    begin: bytes
    pauses: tuple[float, ...] = ()


# With the clock locked until the commit, numbers rise in the order of commits.
WRITER = Role(
    settings=f"""{_SETTINGS} SET idle_in_transaction_session_timeout = '{STALL_SECONDS}s';
        SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') <> 'remote_apply'""".encode(),
    begin=b"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT FROM clock FOR UPDATE",
)
READER = Role(
    settings=f"{_SETTINGS} SET idle_in_transaction_session_timeout = '30s'".encode(),
    begin=b"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    pauses=(0, 0.05, 0.1, 0.2, 0.4, *[0.5] * 14),
)
