"""The pages of the manual, their code blocks, and a place in which to run them."""

import re
from contextlib import asynccontextmanager
from pathlib import Path

from attrs import frozen

from support.provider import finish_chunk, open_provider, text_chunk

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@frozen
class Block:
    """A block with a `title` is a file, which the other blocks of its page can use."""

    language: str
    title: str
    text: str


def blocks_of(page):
    return [Block(*found) for found in _FENCED.findall(page.read_text("utf-8"))]


def write_files(page, folder):
    for block in blocks_of(page):
        if block.title:
            (folder / block.title).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.title).write_text(block.text, "utf-8")


@asynccontextmanager
async def fake_provider():
    """The variables that send network models to a fake on loopback."""

    async def answer(exchange):
        await exchange.stream(text_chunk("It ships today."), finish_chunk())

    async with open_provider(answer) as provider:
        yield {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "fake"}
