from itertools import combinations, count

import pytest
import trio

from greenroom import Agent, tool
from greenroom._timeline import Lane, Mark, Moment, Span, Timeline, render
from greenroom.simulation import (
    Call,
    ScriptedModel,
    cancel_everywhere,
    crash_everywhere,
    simulate,
)

HOSTILE = "</script></style></svg><img src=x onerror=alert(1)>\"'&amp;<!--"


async def search(seconds: int) -> str:
    await trio.sleep(seconds)
    return f"found in {seconds}"


@tool(approval="required")
async def refund() -> str:
    return "refunded"


def agent(name, calls, tools):
    return Agent(ScriptedModel([calls, "done"], latency=0.25), name=name, tools=tools)


async def cancelled_desk(runtime):
    reader = agent("reader", [Call("search", seconds=3), Call("search", seconds=10**7)], [search])
    scout = agent("scout", Call("reader", task="Read"), [reader.as_tool()])
    clerk = agent("clerk", Call("refund"), [refund])
    calls = [Call("scout", task="Look"), Call("clerk", task="Refund")]
    run = await runtime.session(agent("desk", calls, [scout.as_tool(), clerk.as_tool()])).start(
        "Hi"
    )
    await trio.sleep(30 * 86400)
    await run.cancel()


async def fragile(runtime):
    steps = []

    async def work() -> str:
        steps.append("began")
        await trio.sleep(1)
        steps.pop()
        return "ok"

    await runtime.session(agent("worker", Call("work"), [work])).run("Go")
    assert not steps, "half done"


@pytest.fixture(scope="module")
def desk_html():
    return simulate(cancelled_desk, seed=1).to_html()


@pytest.fixture
def desk(show, desk_html):
    return show(desk_html)


def lane(page, name):
    return page.locator(f".lane[aria-label^='{name} ']")


def boxes(locator):
    return locator.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


def box(locator):
    [only] = boxes(locator)
    return only


def middle(rect):
    return rect["x"] + rect["width"] / 2, rect["y"] + rect["height"] / 2


def overlap(one, other):
    across = one["left"] < other["right"] and other["left"] < one["right"]
    return across and one["top"] < other["bottom"] and other["top"] < one["bottom"]


def labels(locator):
    return locator.evaluate_all("all => all.map(one => one.getAttribute('aria-label'))")


def focused(page):
    [label] = labels(page.locator(":focus"))
    return label


def is_uncovered(item):
    return item.evaluate(
        """item => {
            const box = item.querySelector(".body").getBoundingClientRect();
            return item.contains(document.elementFromPoint(box.left + 6, box.top + box.height / 2));
        }"""
    )


def test_lanes_are_nested_under_their_parents(desk):
    names = desk.locator(".agent")
    assert names.all_text_contents() == ["desk", "scout", "reader", "clerk"]
    root, scout, reader, clerk = (name["left"] for name in boxes(names))
    assert root < scout == clerk < reader
    for name, run in zip(boxes(names), boxes(desk.locator(".plot .run .body")), strict=True):
        assert run["top"] < middle(name)[1] < run["bottom"]


def test_spans_say_their_status_in_words_and_hide_nothing(desk):
    assert sorted(labels(lane(desk, "reader").locator(".span"))) == [
        "Model call: ok scripted",
        "Run: cancelled Read",
        "Tool call: cancelled search",
        "Tool call: ok search",
    ]
    assert desk.locator(".plot .approval text").all_text_contents() == ["refund", "withdrawn"]
    for selector in (".plot .span .body", ".plot text"):
        assert not any(overlap(*pair) for pair in combinations(boxes(desk.locator(selector)), 2))


def test_waits_are_compressed_and_labelled(desk):
    assert desk.locator(".wait text").all_text_contents() == [*["+250 ms"] * 3, "+3 s", "+30 d"]
    *_, seconds, month = (band["width"] for band in boxes(desk.locator(".band")))
    assert seconds < month < 3 * seconds


def test_the_cancel_spreads_down_the_tree(desk):
    hit = box(lane(desk, "desk").locator(".cancel .icon"))
    scout, reader, clerk = (
        box(lane(desk, name).locator(".spread .body")) for name in ("scout", "reader", "clerk")
    )
    assert hit["right"] < scout["left"] == clerk["left"] < reader["left"]
    lines = boxes(desk.locator(".lines .spread"))
    for line, source, target in zip(lines, (hit, scout, hit), (scout, reader, clerk), strict=True):
        assert line["left"] == pytest.approx(middle(source)[0], abs=2)
        assert (line["right"], line["bottom"]) == pytest.approx(
            (target["left"], middle(target)[1]), abs=2
        )
    tint = box(lane(desk, "reader").locator(".tool .stopping"))
    assert tint["left"] == pytest.approx(middle(reader)[0], abs=2)


def test_a_crash_cuts_through_the_call_that_it_froze(show):
    page = show(crash_everywhere(fragile, seed=0, check=False).failures[0].trace.to_html())
    frozen = page.locator(".plot .tool.frozen")
    crash, resumed = (box(page.locator(f".lines .{kind}")) for kind in ("crash", "resume"))
    bar = box(frozen.locator(".body"))
    assert frozen.text_content() == "workfrozen"
    assert bar["right"] == pytest.approx(middle(crash)[0], abs=2)
    assert crash["top"] < bar["top"] < crash["bottom"]
    assert crash["right"] < resumed["left"]
    assert "frozen by a crash" in page.get_by_label("Legend").inner_text()


def test_a_failure_shows_its_story(show, tmp_path):
    [failure] = cancel_everywhere(fragile, seed=0, check=False).failures
    failure.write_html(tmp_path / "failure.html")
    page = show((tmp_path / "failure.html").read_text(encoding="utf-8"))
    assert f"{page.inner_text('h1')}.\n{page.inner_text('.story')}" == failure.message
    page.get_by_role("button").click()
    assert failure.faults[0] in page.inner_text("#details")


def test_hovering_shows_details(desk):
    details = desk.get_by_role("tooltip")
    assert not details.is_visible()
    desk.locator(".plot .tool.ok").hover()
    for fact in ('{"seconds": 3}', "found in 3", "at 0.75 s, for 3 s"):
        assert fact in details.inner_text()
    desk.hover("h1")
    assert not details.is_visible()


def test_the_keyboard_moves_through_the_chart(desk):
    desk.get_by_role("button").focus()
    for key, label in [
        ("Tab", "Run: cancelled Hi"),
        ("ArrowLeft", "Run: cancelled Hi"),
        ("ArrowRight", "Model call: ok scripted"),
        ("End", "cancel"),
        ("ArrowDown", "cancel from parent"),
        ("Home", "Run: cancelled Look"),
        ("ArrowDown", "Run: cancelled Read"),
        ("ArrowUp", "Model call: ok scripted"),
    ]:
        desk.keyboard.press(key)
        assert focused(desk) == label
        assert label.startswith(desk.inner_text("#details strong"))
    desk.keyboard.press("Escape")
    assert not desk.is_visible("#details")
    desk.keyboard.press("Shift+Tab")
    assert desk.locator("button:focus").count() == 1


def test_it_follows_the_colour_scheme(desk):
    def brightness(name):
        colour = desk.evaluate("name => getComputedStyle(document.body)[name]", name)
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(",")))

    desk.emulate_media(color_scheme="light")
    assert brightness("color") + 500 < brightness("backgroundColor")
    desk.emulate_media(color_scheme="dark")
    assert brightness("color") > brightness("backgroundColor") + 500


def test_text_stays_text(show):
    text, shown = f"{HOSTILE}\x00\u202e\ud800", f"{HOSTILE}\\u0000\\u202e\\ud800"
    details = ((HOSTILE, text),)
    span = Span(
        kind="tool",
        start=Moment(0, 0),
        end=Moment(2, 0),
        label=text,
        status="failed",
        ending=text,
        details=details,
    )
    mark = Mark(kind="fault", at=Moment(1, 0), label=text, details=details)
    lanes = (Lane(id=text, title=text, spans=(span,), marks=(mark,)),)
    page = show(render(Timeline(title=text, summary=(text,), story=text, lanes=lanes)))
    page.locator(".plot .tool").focus()
    for selector in ("h1", ".summary", ".story", "#details dd >> nth=0"):
        assert page.text_content(selector) == shown
    assert page.text_content("#details dt >> nth=0") == HOSTILE
    assert page.title().startswith(shown)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 1


def test_the_policy_would_stop_markup_that_slipped_in(show, desk_html):
    complaints = []
    slipped = desk_html.replace("<main>", "<main><script>window.ran = true</script><img src=x.png>")
    page = show(slipped, expected_complaints=complaints)
    assert page.evaluate("window.ran") is None
    assert sum("Content Security Policy" in complaint for complaint in complaints) == 2


def test_two_hundred_sessions_and_ten_thousand_events(show):
    order, spans = count(), {number: [] for number in range(200)}
    for turn in range(25):
        starts = {number: Moment(next(order), turn) for number in spans}
        for number, start in starts.items():
            end, label = Moment(next(order), turn + 1), f"call {number}.{turn}"
            spans[number].append(
                Span(kind="tool", start=start, end=end, label=label, status="ok", ending="ok")
            )
    fault = Mark(kind="fault", at=Moment(next(order), 25), label="last straw")
    lanes = tuple(
        Lane(id=f"s{n}", title=f"agent{n}", spans=tuple(calls), marks=(fault,) if n == 199 else ())
        for n, calls in spans.items()
    )
    page = show(render(Timeline(title="Many", lanes=lanes)))
    assert page.locator(".plot .span").count() == 5000

    page.click("#next")
    assert focused(page) == "last straw"
    assert is_uncovered(page.locator(":focus"))
    chart, name = box(page.locator(".chart")), box(page.locator(".agent").last)
    assert overlap(chart, name)
    assert overlap(chart, box(page.locator(".wait").last))

    page.locator(".name").nth(198).click()
    assert focused(page) == "Tool call: ok call 198.0"
    assert is_uncovered(page.locator(":focus"))
