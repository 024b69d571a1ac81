"""A real PostgreSQL server on loopback, thrown away after the tests.

`postgres` is the URL of a fresh database, and `postgres_server` the server that has it.
"""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "32MB",
    "max_connections": "200",
    # What a killed server has written is still in the kernel, and no test cuts the power.
    "fsync": "off",
}


def find_binaries():
    """Debian keeps them off the path, in a folder for each version."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    initdb = shutil.which("initdb") or next(iter(debian), None)
    return initdb and Path(initdb).resolve().parent


class Server:
    """Its methods block. The port stays the same across restarts."""

    def __init__(self, binaries, folder):
        self.password = secrets.token_hex(8)
        self._binaries, self._folder = binaries, folder
        self._names = (f"test_{n}" for n in itertools.count())
        self._process = None
        self._as_user = {"cwd": folder}
        if os.geteuid() == 0:  # It refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        # Held and never listened on, so that nothing else is given the port while we are down.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]

    def create(self):
        (self._folder / "password").write_text(self.password)
        options = "-D data -U greenroom --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
        command = [self._binaries / "initdb", *options.split()]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_user)

    def url(self, database):
        return f"postgresql://greenroom:{self.password}@127.0.0.1:{self.port}/{database}"

    def start(self):
        """Return once it takes connections. Does nothing if it is up."""
        if self._process is not None:
            return
        settings = [f"--{name}={value}" for name, value in SETTINGS.items()]
        command = [self._binaries / "postgres", "-D", "data", "-p", str(self.port), *settings]
        with open(self._folder / "log", "ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        deadline = time.monotonic() + 60
        while psycopg.pq.PGconn.ping(self.url("postgres").encode()) != psycopg.pq.Ping.OK:
            alive = self._process.poll() is None and time.monotonic() < deadline
            assert alive, (self._folder / "log").read_text()
            time.sleep(0.01)

    def stop(self, *, immediate=False):
        """An `immediate` stop is a crash: the next start recovers from the write-ahead log."""
        process, self._process = self._process, None
        if process is not None:
            process.send_signal(signal.SIGQUIT if immediate else signal.SIGINT)
            process.wait(60)

    def restart(self, *, immediate=True):
        self.stop(immediate=immediate)
        self.start()

    @contextmanager
    def database(self, options=""):
        """The URL of a new database, which is dropped afterwards."""
        name = next(self._names)
        sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        try:
            yield self.url(name)
        finally:
            self.start()
            sql(self.url("postgres"), f"DROP DATABASE {name} WITH (FORCE)")

    def close(self):
        self.stop(immediate=True)
        self._reservation.close()


def sql(url, statement, parameters=None):
    """Run a statement behind the store's back, and give its rows."""
    with psycopg.connect(url, autocommit=True, options="-c search_path=greenroom") as db:
        cursor = db.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def empty(url):
    """Make a store as new, far sooner than its tables could be made again."""
    found = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'greenroom'")
    tables = {name for (name,) in found} - {"clock", "greenroom_format"}
    sql(url, "".join(f"DELETE FROM {name};" for name in tables) + "UPDATE clock SET number = 0")


@contextmanager
def running_server():
    with tempfile.TemporaryDirectory(prefix="greenroom-postgres-") as folder:
        server = Server(find_binaries(), Path(folder))
        try:
            server.create()
            server.start()
            yield server
        finally:
            server.close()


@pytest.fixture(scope="session")
def postgres_server():
    if not find_binaries():
        give_up = pytest.fail if os.environ.get("GREENROOM_REQUIRE_POSTGRES") else pytest.skip
        give_up("There is no PostgreSQL server here: apt-get install postgresql")
    with running_server() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    with postgres_server.database() as url:
        yield url
