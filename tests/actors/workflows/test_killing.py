"""A real process that is killed in the middle of a workflow."""

import signal
import subprocess
import sys

import trio
from crashes import pipeline

from greenroom import open_runtime


async def test_after_a_kill_no_finished_node_or_item_runs_again(tmp_path, sqlite):
    command = [sys.executable, pipeline.__file__, tmp_path]
    process = await trio.lowlevel.open_process(command, stdout=subprocess.PIPE)
    async with process.stdout:
        try:
            assert await process.stdout.receive_some(len("ready")) == b"ready"
        finally:
            process.kill()
    assert await process.wait() == -signal.SIGKILL
    log = tmp_path / "log"
    before = log.read_text().split()
    assert before == ["yes", "draft", "draftdraft", "left", "reduced", "one", "two"]

    async with open_runtime(store=sqlite, agents=[pipeline.flow(tmp_path)]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).output == ["one", "two", "reduced"]
    assert log.read_text().split() == [*before, "two", "reduced"]
