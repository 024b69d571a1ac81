import json
import socket
import subprocess
import sys
import uuid
import warnings
from pathlib import Path

import pytest

from greenroom.effects import McpServer

SERVERS = Path(__file__).with_name("servers")


@pytest.fixture(autouse=True)
def _allow_the_sdks_abandoned_generators():
    """It leaves each stream of events for trio to close, which trio does, with a warning."""
    warnings.filterwarnings("ignore", r"Async generator 'http(x|core)2", ResourceWarning)


class Web:
    """A process of `servers/desk.py` on a loopback port, which outlives it."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.start()

    def start(self):
        descriptor = self.listener.fileno()
        command = [sys.executable, SERVERS / "desk.py", "http", str(descriptor)]
        self.process = subprocess.Popen(command, pass_fds=[descriptor])

    def url(self, era):
        """The address of a desk that nobody has used."""
        return f"http://127.0.0.1:{self.port}/{era}/{uuid.uuid4().hex}/mcp"

    def close(self):
        self.process.kill()
        self.process.wait()
        self.listener.close()


@pytest.fixture(scope="session")
def web():
    web = Web()
    yield web
    web.close()


@pytest.fixture
def own_web():
    web = Web()
    yield web
    web.close()


@pytest.fixture
def desk_command():
    return lambda era: [sys.executable, SERVERS / "desk.py", "stdio", era]


class Odd:
    """Directs `servers/odd.py`."""

    def __init__(self, folder):
        self._plan = folder / "plan.json"
        self._notes = folder / "notes"
        self.command = [sys.executable, "-S", SERVERS / "odd.py", self._plan]
        self.plan()

    def plan(self, *quirks, pages=(["ping", "hang", "die", "flood"],)):
        def listed(tool):
            is_name = isinstance(tool, str)
            return {"name": tool, "inputSchema": {"type": "object"}} if is_name else tool

        pages = [[listed(tool) for tool in page] for page in pages]
        draft = self._plan.with_suffix(".new")
        draft.write_text(json.dumps({"quirks": quirks, "pages": pages}))
        draft.replace(self._plan)

    def server(self, **options):
        return McpServer("odd", command=self.command, **{"approval": "none", **options})

    def noted(self, kind):
        lines = self._notes.read_text().splitlines() if self._notes.exists() else []
        return [line.partition(" ")[2] for line in lines if line.startswith(kind)]

    def survivors(self):
        """An orphan that nobody has reaped yet is dead all the same."""
        pids = ",".join(self.noted("start") + self.noted("child"))
        states = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True)
        return [state for state in states.stdout.split() if not state.startswith("Z")]


@pytest.fixture
def odd(tmp_path):
    return Odd(tmp_path)
