"""Starting a browser is slow, so each test takes several steps."""

import os
import select
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest
import trio

from greenroom import Agent, open_runtime
from greenroom.effects import Chromium
from greenroom.simulation import Call, ScriptedModel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def children(pid):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, path.read_text().split())
    return found


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def driver_and_browser():
    (driver,) = [pid for pid in children(os.getpid()) if b"run-driver" in command_of(pid)]
    (browser,) = children(driver)
    return driver, browser


def command_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def handles_of(driver):
    """For the driver and all below it, descriptors that are readable once the process has ended."""
    handles = []
    for pid in (driver, *descendants(driver)):
        with suppress(ProcessLookupError):
            handles.append(os.pidfd_open(pid))
    return handles


async def all_end(handles):
    for handle in handles:
        await trio.lowlevel.wait_readable(handle)
        os.close(handle)


def our_threads():
    return [each for each in threading.enumerate() if not each.name.startswith("Trio")]


@pytest.fixture
def scratch(monkeypatch):
    # Shorter than tmp_path, since Chromium puts a Unix socket in it.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


async def test_runs_share_a_browser_and_nothing_else(chromium, site, scratch, monkeypatch):
    monkeypatch.setenv("API_KEY", "hunter2")
    url = site.page(
        "/",
        "<script>document.write(localStorage.n ?? 'new'); localStorage.n = 'old'</script>",
        set_cookie="a=1",
    )
    browser = Chromium(allow=[site.host], max_contexts=2)
    holding, release = trio.Semaphore(0), trio.Event()

    async def hold() -> str:
        """Keep the run going."""
        holding.release()
        await release.wait()
        return "held"

    async def pages_of(session):
        return [each.text for each in await session.history() if each.role == "tool"]

    visit = Call("browser_open", url=url)
    stayer = Agent(ScriptedModel([visit, visit, Call("hold"), "done"]), tools=[browser, hold])
    passer = Agent(ScriptedModel([visit, "done"]), name="passer", tools=[browser])
    threads = our_threads()
    async with open_runtime() as runtime:
        runs = []
        for name in ("first", "second"):
            runs.append(await runtime.session(stayer, id=name).start("Go"))
            await holding.acquire()
        driver, process = driver_and_browser()
        assert b"hunter2" not in await trio.Path(f"/proc/{process}/environ").read_bytes()
        assert (b"--no-sandbox" in command_of(process)) == (os.geteuid() == 0)

        await (refused := runtime.session(passer)).run("Go")
        assert "limit of 2 runs" in (await pages_of(refused))[0]
        release.set()
        for run in runs:
            await run.wait()
        await site.until(lambda: not site.open)
        await (admitted := runtime.session(passer)).run("Go")
        assert (await pages_of(admitted))[0].endswith("new")
        second = await pages_of(runtime.session(stayer, id="second"))
        assert [page[-3:] for page in second[:2]] == ["new", "old"]
        cookies = [each.headers.get("cookie") for each in site.seen if each.target == "/"]
        assert cookies == [None, "a=1", None, "a=1", None]
        assert driver_and_browser() == (driver, process)
        handles = handles_of(driver)
    assert select.select(handles[:2], [], [], 0)[0] == handles[:2]
    await all_end(handles)
    assert our_threads() == threads
    assert list(scratch.iterdir()) == []


async def test_a_cancel_stops_a_page_and_a_crashed_browser_is_replaced(browse, site, scratch):
    site.stall("/stall")
    spin = "<button onclick=\"navigator.sendBeacon('/stall'); for (;;);\">Spin</button>"
    async with browse() as user:
        await user("open", url=site.page("/", spin))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: user("click", ref=user.ref("Spin")))
            await site.until(lambda: "/stall" in site.targets)
            nursery.cancel_scope.cancel()
        await site.until(lambda: not site.open)
        assert "no page is open" in (await user("read")).text

        for victim in (1, 0):
            assert (await user("open", url=site.url)).ok
            processes = driver_and_browser()
            handles = handles_of(processes[0])
            os.kill(processes[victim], signal.SIGKILL)
            assert not (await user("read")).ok
            assert (await user("open", url=site.url)).ok
            await all_end(handles)


async def test_a_browser_that_never_starts_is_not_left_behind(browse, site, tmp_path):
    os.mkfifo(pipe := tmp_path / "pid")
    (mute := tmp_path / "mute").write_text(f"#!/bin/sh\necho $$ > {pipe}\nexec sleep 600")
    mute.chmod(0o755)
    threads = our_threads()
    async with browse(executable=mute) as user, trio.open_nursery() as nursery:
        nursery.start_soon(lambda: user("open", url=site.url))
        pid = int(await trio.Path(pipe).read_text())
        nursery.cancel_scope.cancel()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert our_threads() == threads
