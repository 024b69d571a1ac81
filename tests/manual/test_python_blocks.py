"""Every Python block of the manual runs as a program."""

import re

import pytest

from support.forking import run_program
from support.manual import PAGES, blocks_of, fake_provider, write_files

PROGRAMS = [
    pytest.param(page, block.text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, block in enumerate(blocks_of(page), 1)
    if block.language == "python" and not block.title
]


async def run_block(source, folder):
    # A block that only defines tests has them called.
    calls = "".join(f"\n{name}()" for name in re.findall(r"^def (test_\w+)\(\)", source, re.M))
    program = folder / "block.py"
    program.write_text(source + calls, "utf-8")
    async with fake_provider() as variables:
        return await run_program(program, variables)


@pytest.mark.parametrize(("page", "source"), PROGRAMS)
async def test_a_block_runs(page, source, tmp_path):
    write_files(page, tmp_path)
    assert await run_block(source, tmp_path) == (0, "")


async def test_a_broken_block_would_be_noticed(tmp_path):
    status, errors = await run_block("def test_sum():\n    assert 1 + 1 == 3", tmp_path)
    assert status == 1
    assert "AssertionError" in errors
