"""Opening a database: refuse a schema that is not ours, and set up one that is new."""

from attrs import evolve

from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.postgres.address import Address, parse
from greenroom.effects._stores.postgres.connection import Connection
from greenroom.effects._stores.postgres.line import Line
from greenroom.effects._stores.postgres.roles import READER, SCHEMA, WRITER
from greenroom.effects._stores.sql.database import Database
from greenroom.effects._stores.sql.schema import FORMAT_VERSION, TSVECTOR, check_format, statements

_SETUP_LOCK = int.from_bytes(b"GrRm")
# There may be no clock to lock yet. Each query must see what another process has just set up.
_OPENER = evolve(WRITER, begin=b"BEGIN ISOLATION LEVEL READ COMMITTED", pauses=READER.pauses)
_RELATIONS = """SELECT relname::text FROM pg_namespace
    LEFT JOIN pg_class ON relnamespace = pg_namespace.oid WHERE nspname = ?"""


async def open_connections(url: str) -> tuple[Connection, Connection]:
    """A writer and a reader for the store at `url`. Raises `StoreError`."""
    address = parse(url)
    opener = Connection(Line(address, _OPENER, proven=False))
    try:
        await opener.run(_prepare, address)
    finally:
        await opener.aclose()
    return (
        Connection(Line(address, WRITER, proven=True)),
        Connection(Line(address, READER, proven=True)),
    )


def _prepare(db: Database, address: Address) -> None:
    [(encoding,)] = db.query("SELECT current_setting('server_encoding')")
    if encoding != "UTF8":
        raise StoreError(
            f"The store {address} has the encoding {encoding}, which cannot hold all text. "
            "Create a database with ENCODING 'UTF8'."
        )
    db.query("SELECT pg_advisory_xact_lock(?::bigint)", [_SETUP_LOCK])
    found = db.query(_RELATIONS, [SCHEMA])
    if relations := {name for (name,) in found if name is not None}:
        _check_is_ours(db, address, relations)
        return
    # An empty schema is one that an administrator made for a user who may not.
    schema = [] if found else [f"CREATE SCHEMA {SCHEMA}"]
    marker = f"CREATE TABLE greenroom_format AS SELECT {FORMAT_VERSION} AS version"
    tables = statements(integer="BIGINT", full_text=TSVECTOR)
    db.execute([(each, [()]) for each in (*schema, marker, *tables)])


def _check_is_ours(db: Database, address: Address, relations: set[str]) -> None:
    ours = "greenroom_format" in relations
    versions = db.query("SELECT version FROM greenroom_format") if ours else []
    if len(versions) != 1:
        raise StoreError(
            f"The schema {SCHEMA} in {address} is another program's. It was left as it is; "
            "choose another database."
        )
    check_format(versions[0][0], f"The store {address}")
