import sys

import pytest
import trio
from attrs import evolve
from trio.testing import MockClock

from greenroom import ToolError
from greenroom.effects import ExecutionPolicy, LocalProcess

POLICY = ExecutionPolicy(
    filesystem="cwd", network="allow", time_ms=100_000, capability_ceiling=["build.run"]
)


def python(script):
    return [sys.executable, "-S", "-c", script]


@pytest.mark.parametrize(
    "change",
    [
        {"filesystem": "none"},
        {"filesystem": "declared"},
        {"network": "deny"},
        {"capability_ceiling": []},
    ],
)
async def test_it_promises_no_isolation(root, change):
    adapter = LocalProcess(root)
    assert adapter.can_meet(POLICY)
    assert not adapter.can_meet(evolve(POLICY, **change))
    with pytest.raises(ToolError, match="meets only"):
        await adapter.run(["touch", "made"], evolve(POLICY, **change))
    assert not (root / "made").exists()


async def test_a_process_gets_the_folder_and_three_variables(root, monkeypatch):
    for name in ("HOST_KEY", "LANG", "LC_ALL"):
        monkeypatch.setenv(name, "C")
    listed = await LocalProcess(root).run(["env"], POLICY)
    names = {line.partition("=")[0] for line in listed.stdout.splitlines()}
    assert (names, listed.exit_code) == ({"PATH", "LANG", "LC_ALL"}, 0)
    assert (await LocalProcess(root).run(["pwd"], POLICY)).stdout == f"{root}\n"


async def test_the_streams_share_one_mebibyte(root):
    script = "import sys; print('o' * 900_000); print('e' * 900_000, file=sys.stderr)"
    result = await LocalProcess(root).run(python(script), POLICY)
    assert result.truncated
    assert 1_000_000 < len(result.stdout) + len(result.stderr) <= 1024 * 1024


def test_the_policy_bounds_the_time(root, lifeline):
    clock = MockClock(rate=1)
    script = """
import os, time
print("begun", flush=True)
os.write(os.open("lifeline", os.O_WRONLY), b"up")
time.sleep(60)
"""

    async def run_out_the_clock():
        await lifeline.hear()
        clock.jump(100)

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run_out_the_clock)
            return await LocalProcess(root).run(python(script), POLICY)

    result = trio.run(main, clock=clock)
    assert (result.timed_out, result.exit_code, result.stdout) == (True, None, "begun\n")
    assert not lifeline.is_held()
