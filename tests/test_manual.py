"""Every example, and every Python block of the README and the docs, runs as a program."""

import os
import re
import sys
from pathlib import Path

import pytest
import trio

from support.provider import finish_chunk, open_provider, text_chunk

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [
    pytest.param(block, id=f"{page.name}-{number}")
    for page in PAGES
    for number, block in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S), 1
    )
]
EXAMPLES = {
    "cancel_and_continue.py": "tool: The call had started when it was interrupted",
    "capacity_study.py": "There is no steady state",
    "coding_agent.py": "+    return cents * (100 - percent) // 100",
    "research_team.py": "Best supported: They still work at -20 degrees.",
    "resume_after_restart.py": "waits for approval.\nVersion 2.0 is out.",
    "support_desk.py": "Your refund is on its way.\nRefunds made: {12: 4900}",
    "group_chat.py": "editor: Approved.",
    "handoffs.py": "repairs: Hold the button for ten seconds.",
    "market.py": "The replay gave the same result.",
    "teller.py": "Replay:",
}


async def output_of(program, folder):
    """Network models reach a fake on loopback."""

    async def answer(exchange):
        await exchange.stream(text_chunk("It ships today."), finish_chunk())

    async with open_provider(answer) as provider:
        finished = await trio.run_process(
            [sys.executable, str(program)],
            cwd=folder,
            env=os.environ | {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "fake"},
            capture_stdout=True,
            capture_stderr=True,
            check=False,
        )
    assert (finished.returncode, finished.stderr.decode()) == (0, "")
    return finished.stdout.decode()


@pytest.mark.parametrize("block", BLOCKS)
async def test_a_block_runs(block, tmp_path):
    # A block that only defines tests has them called.
    calls = "".join(f"\n{name}()" for name in re.findall(r"^def (test_\w+)\(\)", block, re.M))
    program = tmp_path / "block.py"
    program.write_text(block + calls, "utf-8")
    await output_of(program, tmp_path)


@pytest.mark.parametrize("example", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
async def test_an_example_runs(example, tmp_path):
    assert EXAMPLES[example] in await output_of(ROOT / "examples" / example, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
