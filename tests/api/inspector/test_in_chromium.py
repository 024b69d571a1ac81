"""The agents run in a thread of this process, and the browser is driven from the main one."""

import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import anyio
import pytest
from anyio.from_thread import start_blocking_portal
from starlette.applications import Starlette
from starlette.routing import Mount

from greenroom import Agent, open_runtime, tool
from greenroom._http.listening import bind, listen, url_of
from greenroom.server import Server
from support.inspector import authenticate, reply, scripted

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

HOSTILE = (
    "<img src=x onerror=document.title='owned'><script>document.title='owned'</script>"
    '"><a href="javascript:1">x</a></pre></textarea>&lt;'
)


@pytest.fixture
def page(browser):
    """The test fails if the page throws, breaks its policy or asks another site for anything."""
    context = browser.new_context(viewport={"width": 1300, "height": 900}, reduced_motion="reduce")
    page, complaints, sites = context.new_page(), [], set()

    def hear(message):
        if not message.text.startswith("Failed to load resource"):
            complaints.append(message.text)

    page.on("console", hear)
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: sites.add(request.url.split("/")[2]))
    yield page
    context.close()
    assert (complaints, len(sites)) == ([], 1)


@contextmanager
def in_thread(library, manager):
    with (
        start_blocking_portal(library) as portal,
        portal.wrap_async_context_manager(manager) as value,
    ):
        yield portal.call, value


@asynccontextmanager
async def hosting():
    listener, stop = bind("127.0.0.1", 0), anyio.Event()
    url = f"{url_of(listener)}/deep/down/inspector"
    server = Server(inspector=True, authenticate=authenticate)
    app = Starlette(routes=[Mount("/deep/down", server)])
    async with (
        open_runtime() as runtime,
        server.serving(runtime),
        anyio.create_task_group() as group,
    ):
        group.start_soon(lambda: listen(app, listener, until=stop.wait, drain=0))
        try:
            yield runtime, url
        finally:
            stop.set()


class Host:
    """An asyncio app that has the server under a prefix, behind its own authenticate."""

    def __init__(self, page, call, runtime, url):
        self.page, self.call, self.runtime, self.url = page, call, runtime, url

    def open(self, route=""):
        self.page.goto(self.url + route)
        self.sign_in("operator")

    def sign_in(self, token):
        self.page.get_by_label("token").fill(token)
        self.page.keyboard.press("Enter")


@pytest.fixture
def host(page):
    with in_thread("asyncio", hosting()) as (call, (runtime, url)):
        yield Host(page, call, runtime, url)


@contextmanager
def inspecting(*arguments):
    command = [sys.executable, "-m", "greenroom", "inspect", *arguments, "--port", "0"]
    variables = {name: value for name, value in os.environ.items() if name != "GREENROOM_TOKEN"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=variables, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Listening on "), line + process.stdout.read()
            yield line.split()[-1]
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("", 0)


def test_an_edited_call_is_approved_in_greenroom_inspect_and_the_run_finishes(page, shop, tmp_path):
    store = f"sqlite:///{tmp_path / 'desk.db'}"
    with in_thread("trio", open_runtime(store=store)) as (call, runtime):
        run, _ = call(shop.ask, runtime)
        with inspecting(store, "--by", "ana") as url:
            page.goto(url)
            page.get_by_role("link", name="ticket-7").click()
            expect(page.locator(".tree")).to_contain_text("needs approval")
            page.get_by_role("button", name="Edit").click()
            editor = page.get_by_label("Arguments")
            editor.fill(editor.input_value().replace("8900", "4500"))
            page.get_by_role("button", name="Approve edited call").click()

            expect(page.locator(".heading .badge")).to_have_text("finished")
            expect(page.locator(".conversation")).to_contain_text("All done.")
            expect(page.locator(".request")).to_have_count(0)
            page.locator(".tree").get_by_role("link", name="clerk").click()
            expect(page.locator(".call")).to_contain_text("Approved with an edit by ana")
        assert call(run.wait).output == "All done."
        assert shop.refunds == [(12, 4500)]

    expect(page.get_by_role("alert")).to_contain_text("The server does not answer.")
    expect(page.locator(".conversation")).to_contain_text("It is dealt with.")


def test_all_of_it_works_by_keyboard_after_signing_in(page, host, shop):
    acme = host.runtime.for_tenant("acme")

    def expect_inbox(*sessions):
        expect(page.locator("dialog[open]")).to_have_count(0)
        expect(page.locator(".request a")).to_have_text(list(sessions))

    runs = [host.call(shop.ask, acme, id, shop.clerk)[0] for id in ("first", "second", "third")]
    page.goto(host.url)
    host.sign_in("wrong")
    expect(page.get_by_text("That token was refused.")).to_be_visible()
    host.sign_in("acme")
    expect(page.locator("#viewer")).to_have_text("ana · Tenant acme")

    page.keyboard.press("i")
    expect_inbox("first", "second", "third")
    page.keyboard.type("jjjkd")
    page.keyboard.type("Ask again in spring")
    page.keyboard.press("Control+Enter")
    expect_inbox("first", "third")
    page.get_by_role("button", name="Approve").first.focus()
    page.keyboard.down("Enter")
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(page.locator("#approve[open] form:not([aria-busy])")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect_inbox("third")
    page.keyboard.type("jc")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect_inbox()
    endings = [host.call(run.wait).termination for run in runs]
    assert (endings, shop.refunds) == (["completed", "completed", "user_abort"], [(12, 8900)])

    page.keyboard.press("s")
    expect(page.locator("tbody tr")).to_have_count(3)
    page.keyboard.type("/sec")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Ledger").focus()
    for key in "Tab", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    expect(page.get_by_role("tooltip")).to_contain_text("Denied by ana: Ask again in spring")


def test_updates_disturb_neither_an_edit_nor_the_focus(page, host, shop):
    _, above = host.call(shop.ask, host.runtime, "above")
    run, request = host.call(shop.ask, host.runtime, "edited")
    host.open("/#/approvals")
    page.get_by_role("button", name="Edit").nth(1).click()
    editor = page.get_by_label("Arguments")
    editor.fill('{"order": 12, "cents": 4')
    host.call(host.runtime.approvals.deny, above.id)
    expect(page.locator(".request")).to_have_count(1)
    page.keyboard.type("5")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#edit .failure")).to_contain_text("not JSON")
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    expect(editor).to_have_value('{"order": 12, "cents": 45')
    page.keyboard.press("Escape")

    page.locator(".request a").click()
    page.locator(".call summary").click()
    host.call(host.runtime.approvals.approve, request.id)
    expect(page.locator(".call[open]")).to_contain_text("Refunded 8900.")
    expect(page.locator(".call summary")).to_be_focused()
    host.call(run.wait)


def test_hostile_text_stays_text_and_fits_a_narrow_window_in_the_dark(page, host, shop):
    @tool(approval="required")
    async def echo(text: str) -> str:
        return text

    text = f"{HOSTILE}{'W' * 300}"
    script = reply(text, echo={"text": text}), reply(echo={"text": text})
    agent = Agent(scripted(*script), tools=[echo])
    tenant = host.runtime.for_tenant(HOSTILE)
    host.call(lambda: tenant.session(agent, id=HOSTILE).start(text, metadata={text: text}))
    first = host.call(tenant.approvals.next)
    host.call(lambda: tenant.approvals.approve(first.id, by=HOSTILE))
    host.call(tenant.approvals.next)

    def check():
        assert page.locator("body :is(script, [onerror], [href^=javascript])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 360, "height": 700})
    host.open()
    expect(page.locator("tbody a")).to_have_text(HOSTILE)
    check()
    page.locator("tbody a").click()
    expect(page.locator(".prose")).to_have_text([text, text])
    page.locator(".call summary").first.click()
    expect(page.locator(".call[open] pre").last).to_have_text(text)
    page.locator(".item.tool").focus()
    expect(page.get_by_role("tooltip")).to_contain_text(text)
    check()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#approve .subject")).to_contain_text(HOSTILE)
    check()
    assert page.title() == f"(1) {HOSTILE} · Greenroom"

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
