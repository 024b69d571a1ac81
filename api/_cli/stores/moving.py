"""`greenroom export` and `import`."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Self

import click

from greenroom._cli.failures import Failure, writing
from greenroom._cli.stores.access import THE_STORE, Access, with_store
from greenroom._cli.stores.location import json_option, store_argument, tenant_option
from greenroom._cli.stores.output import named, report, say, waiting_for

_BYTES_PER_READ = 1024 * 1024


@click.command(short_help="Write a session, with its children, as JSON Lines.")
@store_argument
@click.argument("session")
@click.option("-o", "--output", metavar="FILE", help="Write this new file, whole or not at all.")
@tenant_option
@json_option
def export(store: str, session: str, output: str | None, tenant: str | None, as_json: bool) -> None:
    """Export SESSION of STORE to stdout. It holds everything, the values of secret tools too."""

    async def to_stdout(access: Access) -> None:
        is_terminal = sys.stdout.isatty()
        with waiting_for(THE_STORE), writing("the output"):
            async for line in access.runtime.export_session(session):
                if is_terminal:
                    say(line.decode().removesuffix("\n"))
                else:
                    sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()

    async def to_file(access: Access) -> None:
        assert output is not None
        with waiting_for(THE_STORE), writing(output), _new_file(Path(output)) as file:
            async for line in access.runtime.export_session(session):
                file.write(line)
        fields = {"id": session, "tenant": tenant, "file": output}
        report(as_json, fields, f"Exported {named(tenant, session)} to {output}.")

    with_store(store, tenant, to_stdout if output in (None, "-") else to_file)


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """It gets its name once it is on the disk, since the session may be deleted next."""
    if os.path.lexists(path):
        raise Failure(f"{path} exists, and was left as it is. Remove it, or name another file.")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".export-")
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


class _Pieces:
    """A file that may be a pipe, read so that Ctrl-C and the heartbeat still work."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        import trio

        try:
            read = self._file.read
            piece = await trio.to_thread.run_sync(read, _BYTES_PER_READ, abandon_on_cancel=True)
        except OSError as error:
            raise Failure(f"Cannot read the export: {error.strerror}.") from None
        if not piece:
            raise StopAsyncIteration
        return piece


@click.command("import", short_help="Add an exported session to a store.")
@store_argument
@click.argument("file", metavar="FILE")
@click.option(
    "--max-bytes",
    metavar="N",
    type=click.IntRange(min=1),
    help="Refuse a larger export. The default is 256 MiB.",
)
@tenant_option
@json_option
def import_(
    store: str, file: str, max_bytes: int | None, tenant: str | None, as_json: bool
) -> None:
    """Import FILE, or stdin for -, into STORE, which is created if it is new. Nothing is run."""
    try:
        source = io.FileIO(0, closefd=False) if file == "-" else io.FileIO(file)
    except OSError as error:
        raise Failure(f"Cannot read {file}: {error.strerror}.") from None

    async def work(access: Access) -> None:
        from attrs import asdict

        limit = {} if max_bytes is None else {"max_bytes": max_bytes}
        with waiting_for(f"the rest of {'stdin' if file == '-' else file}, or for the store"):
            info = await access.runtime.import_session(_Pieces(source), **limit)
        what = f"{info.message_count:,} messages, {info.state}"
        report(as_json, asdict(info), f"Imported {named(info.tenant, info.id)}: {what}.")

    with source:
        with_store(store, tenant, work, may_be_new=True)
