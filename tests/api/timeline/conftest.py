import os
import shutil

import pytest

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


# While playwright is open it leaves an asyncio loop marked as running on this thread, so it must
# close with its module, before any async test.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        give_up = pytest.fail if os.environ.get("GREENROOM_REQUIRE_BROWSER") else pytest.skip
        give_up("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open HTML as a file. The test fails if the page logs, throws or requests anything."""
    context = browser.new_context(viewport={"width": 1400, "height": 800}, offline=True)
    path, complaints = tmp_path / "timeline.html", []

    def show(html, *, expected_complaints=None):
        heard = complaints if expected_complaints is None else expected_complaints
        path.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.on("console", lambda message: heard.append(message.text))
        page.on("pageerror", lambda error: heard.append(str(error)))
        page.on("request", lambda sent: sent.url == path.as_uri() or heard.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield show
    context.close()
    assert complaints == []
