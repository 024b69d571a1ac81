import pytest

from support.chromium import browser as browser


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
