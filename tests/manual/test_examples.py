"""Every example runs as a program, in a fresh Python."""

import os
import sys

import pytest
import trio

from support.manual import ROOT, fake_provider

EXAMPLES = {
    "asyncio_teller.py": "A cancel then reached tool transfer on asyncio",
    "cancel_and_continue.py": "tool: The call had started when it was interrupted",
    "capacity_study.py": "There is no steady state",
    "coding_agent.py": "+    return cents * (100 - percent) // 100",
    "research_team.py": "Best supported: They still work at -20 degrees.",
    "resume_after_restart.py": "waits for approval.\nVersion 2.0 is out.",
    "support_desk.py": "Your refund is on its way.\nRefunds made: {12: 4900}",
    "fastapi_shop.py": "approves: 404\nIts own manager approves: 200\nOrder 12 is refunded",
    "group_chat.py": "editor: Approved.",
    "handoffs.py": "repairs: Hold the button for ten seconds.",
    "market.py": "The replay gave the same result.",
    "teller.py": "Replay:",
}


@pytest.mark.parametrize("example", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
async def test_an_example_runs(example, tmp_path):
    async with fake_provider() as variables:
        finished = await trio.run_process(
            [sys.executable, ROOT / "examples" / example],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_stdout=True,
            capture_stderr=True,
            check=False,
        )
    assert (finished.returncode, finished.stderr.decode()) == (0, "")
    assert EXAMPLES[example] in finished.stdout.decode()
