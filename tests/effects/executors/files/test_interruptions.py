import errno
import fcntl
import hashlib
import os
import threading
from itertools import count

import pytest
import trio

from greenroom.effects import ApplyPatch, FileChange, Hunk, Search, WriteFile
from greenroom.effects._executors.files.stopping import Stop

BEFORE = {"a": b"a\n", "b": b"b\n", "c": b"c\n"}
AFTER = {"a": b"A\n", "moved": b"b\n", "new": None, "new/d": b"d\n"}
PATCH = ApplyPatch(
    [
        FileChange("a", hunks=[Hunk("a", "A")]),
        FileChange("b", "rename", to="moved"),
        FileChange("c", "delete"),
        FileChange("new/d", "create", content="d\n"),
    ]
)


def fill_the_disk(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def cancelling(monkeypatch):
    """Makes an action for a thread, which cancels a scope and goes on once that has been felt."""
    felt, request = threading.Event(), Stop.request
    monkeypatch.setattr(Stop, "request", lambda stop: (request(stop), felt.set()))
    token = trio.lowlevel.current_trio_token

    def cancelling(scope):
        run_soon = token().run_sync_soon
        return lambda: (run_soon(scope.cancel), felt.wait())

    return cancelling


@pytest.mark.parametrize("has_hard_links", [True, False])
@pytest.mark.parametrize("call", ["open", "mkdir", "fsync", "replace"])
async def test_a_fault_at_any_step_is_rolled_back(
    folder, intercept, monkeypatch, call, has_hard_links
):
    folder.fill(BEFORE)
    for nth in count(1):
        async with folder.open() as harness:
            if not has_hard_links:
                monkeypatch.setattr(os, "link", fill_the_disk)
            intercept(call, fill_the_disk, nth)
            result = await harness.perform(PATCH)
            monkeypatch.undo()
        if result.ok:
            break
        assert result.error.code == "effect_failed" and "No space left" in result.text
        assert folder.snapshot() == BEFORE
    assert folder.snapshot() == AFTER and nth > 1


async def test_a_rollback_that_fails_is_in_doubt_and_keeps_the_old_file(
    folder, intercept, monkeypatch
):
    def break_for_good():
        monkeypatch.setattr(os, "replace", fill_the_disk)
        fill_the_disk()

    folder.fill(BEFORE)
    intercept("replace", break_for_good, nth=2)
    result = await folder.perform(PATCH)
    (spare,) = folder.snapshot().keys() - BEFORE.keys()
    assert result.error.code == "effect_in_doubt" and spare in result.text
    assert (folder / spare).read_bytes() == b"a\n"


@pytest.mark.parametrize(
    ("call", "nth", "left"),
    [
        ("pread", 1, BEFORE),
        ("fsync", 1, BEFORE),
        ("fsync", 2, BEFORE),
        ("replace", 1, AFTER),
        ("replace", 3, AFTER),
        ("unlink", 1, AFTER),
    ],
)
async def test_a_cancel_leaves_all_of_a_patch_or_none(
    folder, intercept, cancelling, call, nth, left
):
    folder.fill(BEFORE)
    async with folder.open() as harness:
        with trio.CancelScope() as scope:
            intercept(call, cancelling(scope), nth)
            await harness.perform(PATCH)
        assert scope.cancelled_caught and folder.snapshot() == left


@pytest.mark.parametrize("request_", [Search(), Search("x")])
async def test_a_cancel_stops_a_walk(folder, intercept, cancelling, request_):
    folder.fill({f"{n}/a": "a" for n in range(20)})
    async with folder.open() as harness:
        with trio.CancelScope() as scope:
            calls = intercept("listdir", cancelling(scope), nth=3)
            await harness.perform(request_)
    assert scope.cancelled_caught and len(calls) == 3


async def test_a_write_waits_for_the_lock_only_until_its_time_is_up(folder):
    holder = os.open(folder.path, os.O_RDONLY)
    try:
        fcntl.flock(holder, fcntl.LOCK_EX)
        result = await folder.perform(WriteFile("a", "a", timeout=0.05))
    finally:
        os.close(holder)
    assert result.error.code == "deadline_exceeded" and folder.snapshot() == {}


async def test_of_writers_that_expect_one_version_one_wins(folder):
    folder.fill({"a": "a"})
    expected, winners = hashlib.sha256(b"a").hexdigest(), []

    async def write(text):
        if (await folder.perform(WriteFile("a", text, expected_version=expected))).ok:
            winners.append(text.encode())

    async with trio.open_nursery() as nursery:
        for number in range(10):
            nursery.start_soon(write, str(number))
    assert winners == list(folder.snapshot().values())


async def test_what_an_editor_saves_during_a_patch_is_not_lost(folder, intercept):
    folder.fill(BEFORE)
    intercept("fsync", lambda: folder.fill({"c": "saved\n"}))
    assert "something else has just changed 'c'" in (await folder.perform(PATCH)).text
    assert folder.snapshot() == BEFORE | {"c": b"saved\n"}
