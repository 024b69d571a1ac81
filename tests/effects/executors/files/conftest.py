import os
from contextlib import asynccontextmanager

import pytest

from greenroom.effects import Harness, open_harness
from greenroom.effects._executors.files.executor import Files
from greenroom.effects._executors.files.paths import Root
from greenroom.effects._requests.confinement import Confinement


class Folder:
    """A workspace on disk."""

    def __init__(self, path):
        self.path = path
        path.mkdir()

    def __truediv__(self, name):
        return self.path / name

    def fill(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def snapshot(self):
        """Every name, with the bytes of those that are files."""
        return {
            str(path.relative_to(self.path)): path.read_bytes() if path.is_file() else None
            for path in self.path.rglob("*")
        }

    def executor(self, sandbox="workspace_write", **options):
        return Files(Root(self.path), confinement=Confinement(sandbox), **options)

    @asynccontextmanager
    async def open(self, symlinks="follow_reads", **terms):
        executor = self.executor(symlinks=symlinks)
        async with open_harness(Harness(executors=[executor], **terms)) as harness:
            yield harness

    async def perform(self, request, **options):
        async with self.open(**options) as harness:
            return await harness.perform(request)

    async def body(self, request, **options):
        """What follows the heading of a result that succeeded."""
        result = await self.perform(request, **options)
        assert result.ok, result.text
        return result.text.partition("\n")[2]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "workspace")


@pytest.fixture
def outside(tmp_path):
    """Its name starts with the workspace's."""
    outside = Folder(tmp_path / "workspace-next-door")
    outside.fill({"secret.txt": "treasure\n"})
    return outside


@pytest.fixture
def intercept(monkeypatch):
    """Runs `action` just before the `nth` call of a function of `os`."""

    def intercept(name, action, nth=1):
        real, calls = getattr(os, name), []

        def intercepted(*arguments, **options):
            calls.append(arguments)
            if len(calls) == nth:
                action()
            return real(*arguments, **options)

        monkeypatch.setattr(os, name, intercepted)
        return calls

    return intercept
