"""No page has a dead link, or code that the other tests here would pass over."""

import re

import pytest

from support.manual import PAGES, blocks_of

# `make` is what CI itself runs. Benchmarks take minutes, and Ray starts only in its own tests.
MAY_HAVE_UNRUN_COMMANDS = {"README.md", "CONTRIBUTING.md", "cluster.md", "performance.md"}

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_block_is_run_or_is_output(page):
    blocks = blocks_of(page)
    assert 2 * len(blocks) == len(re.findall(r"^ *```", page.read_text("utf-8"), re.M))
    allowed = {"python", "console", "text"}
    if page.name in MAY_HAVE_UNRUN_COMMANDS:
        allowed.add("sh")
    assert {block.language for block in blocks if not block.title} <= allowed


def test_every_file_is_used_by_another_block(page):
    blocks = blocks_of(page)
    for file in filter(lambda block: block.title, blocks):
        name = re.split(r"[./]", file.title)[0]
        assert any(name in block.text for block in blocks if block is not file), file.title
