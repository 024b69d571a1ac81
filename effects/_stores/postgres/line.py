"""The blocking side of a connection: it dials when it must, and another thread can cut it."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psycopg
from psycopg.pq import TransactionStatus

from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.postgres.address import Address
from greenroom.effects._stores.postgres.database import PostgresDatabase
from greenroom.effects._stores.postgres.failures import first_connection_error, store_error
from greenroom.effects._stores.postgres.roles import END_STALLED_WRITER, Role
from greenroom.effects._stores.sql.database import Database, Row, unstorable

T = TypeVar("T")


class Line:
    """For one thread at a time, apart from `cut` and `closed`."""

    def __init__(self, address: Address, role: Role, *, proven: bool) -> None:
        self.address = address
        self.role = role
        self.closed = False
        self._proven = proven
        self._db: psycopg.Connection[Row] | None = None
        # A duplicate, since libpq may close its own at any moment and the number be used again.
        self._socket: socket.socket | None = None
        self._socket_lock = threading.Lock()

    def transact(self, work: Callable[[Database], T]) -> T:
        """Commit what `work` does, or else none of it. Raises `StoreError`."""
        try:
            return self._transact(work)
        except psycopg.Error as error:
            failure = (store_error if self._proven else first_connection_error)(error, self.address)
            if isinstance(failure, StoreUnavailable):
                self.hang_up()
        except UnicodeEncodeError as error:
            failure = unstorable(error)
        finally:
            if self.closed or not self._is_idle():
                self.hang_up()
        # Out here it has no context, and psycopg's errors hold the connection with its password.
        raise failure

    def cut(self) -> None:
        """Make the thread that waits for the server fail at once."""
        with self._socket_lock, suppress(OSError):
            if self._socket is not None:
                self._socket.shutdown(socket.SHUT_RDWR)

    def hang_up(self) -> None:
        """Close the connection, which does not wait for the server."""
        with self._socket_lock:
            if self._socket is not None:
                self._socket.close()
            if self._db is not None:
                self._db.close()
            self._db = self._socket = None

    def _transact(self, work: Callable[[Database], T]) -> T:
        self._check_open()
        db = self._db or self._dial()
        self._check_open()
        self._begin(db)
        try:
            result = work(PostgresDatabase(db))
        except BaseException:
            with suppress(psycopg.Error):
                db.rollback()
            raise
        db.commit()
        return result

    def _is_idle(self) -> bool:
        return self._db is not None and self._db.info.transaction_status is TransactionStatus.IDLE

    def _check_open(self) -> None:
        if self.closed:
            raise StoreError(f"The store {self.address} is closed. Open it again to use it.")

    def _dial(self) -> psycopg.Connection[Row]:
        db: psycopg.Connection[Row] = psycopg.connect(autocommit=True, **self.address.parameters)
        self._db, self._proven = db, True
        try:
            duplicate = socket.socket(fileno=socket.dup(db.fileno()))
        except OSError as error:
            raise psycopg.OperationalError(str(error)) from error
        with self._socket_lock:
            self._socket = duplicate
        try:
            db.execute(self.role.settings, prepare=False)
        except psycopg.Error:
            self.hang_up()
            raise
        return db

    def _begin(self, db: psycopg.Connection[Row]) -> None:
        try:
            db.execute(self.role.begin, prepare=False)
        except psycopg.errors.LockNotAvailable:
            with suppress(psycopg.Error):  # Not every user may end another's connection.
                db.rollback()
                db.execute(END_STALLED_WRITER, prepare=False)
            raise
