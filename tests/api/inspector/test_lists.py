import pytest

from greenroom import Agent
from greenroom.simulation import Call
from support.inspector import Shop, scripted, visiting

faq = Agent(scripted("Two days."), name="faq")


def ids(view):
    return [each.text for each in view.all("a") if each.element.get("class") == "id"]


async def test_an_empty_store_says_so(visitor):
    assert "No sessions yet" in (await visitor.see("sessions")).text
    assert "Nothing waits for approval" in (await visitor.see("approvals")).text


async def test_sessions_come_newest_first_a_page_at_a_time_and_keep_their_search(runtime, visitor):
    await runtime.session(faq, id="other").run("When?")
    for number in range(53):
        await runtime.session(faq, id=f"chat-{number}").run("When?")
    first = await visitor.see("sessions", text="chat")
    assert ids(first) == [f"chat-{number}" for number in range(52, 2, -1)]
    second = await visitor.follow(first.links["Older"])
    assert ids(second) == ["chat-2", "chat-1", "chat-0"]
    assert "Older" not in second.links
    assert ids(await visitor.follow(second.links["Newest"])) == ids(first)
    assert "No session matches" in (await visitor.see("sessions", text="%")).text


async def test_sessions_are_filtered_by_state(runtime, visitor, shop):
    await runtime.session(faq, id="done").run("When?")
    await shop.ask(runtime, "busy")
    links = (await visitor.see("sessions")).links
    assert ids(await visitor.follow(links["Finished"])) == ["done"]
    assert ids(await visitor.follow(links["Running"])) == ["busy"]


async def test_any_id_and_tenant_can_be_followed(runtime, visitor):
    id = "a/b?c=d&tenant=e#f %20 ü"
    await runtime.for_tenant("x&y").session(faq, id=id).run("When?")
    view = await visitor.follow((await visitor.see("sessions")).links[id])
    assert view.one("h1").text == id


async def test_the_inbox_comes_oldest_first_a_page_at_a_time(runtime, visitor, shop):
    for number in range(22):
        await shop.ask(runtime, f"t{number}", shop.clerk)
    first = await visitor.see("approvals")
    assert ids(first) == [f"t{number}" for number in range(20)]
    assert ids(await visitor.follow(first.links["Newer"])) == ["t20", "t21"]
    assert (await visitor.get("sessions")).json()["waiting"] == "20+"


@pytest.mark.parametrize(
    ("terms", "buttons"),
    [
        ({}, ["Approve", "Edit", "Deny", "Cancel sub-agent"]),
        ({"approval_level": 2}, ["Deny", "Cancel sub-agent"]),
    ],
)
async def test_a_request_offers_the_answers_that_the_caller_may_give(runtime, terms, buttons):
    await Shop(**terms).ask(runtime.for_tenant("acme"))
    async with visiting(runtime, "acme") as visitor:
        card = (await visitor.see("approvals")).one("request")
    assert card.one("arguments").text == '{\n  "order": 12,\n  "cents": 8900\n}'
    assert card.texts("button") == buttons


async def test_a_root_that_was_handed_off_is_not_taken_for_a_sub_agent(runtime, visitor, shop):
    front = Agent(scripted(Call("transfer_to_clerk")), name="front", handoffs=[shop.clerk])
    _, request = await shop.ask(runtime, agent=front)
    assert request.path == ("front", "clerk")
    assert (await visitor.see("approvals")).texts("button")[-1] == "Cancel run"


@pytest.mark.parametrize(
    ("view", "query"),
    [
        ("sessions", {"before": "-1"}),
        ("sessions", {"before": "9" * 19}),
        ("sessions", {"state": "asleep"}),
        ("sessions", {"text": "a\0"}),
        ("approvals", {"after": "²"}),
        ("session", {}),
        ("session", {"id": "x" * 300}),
        ("session", {"id": "x", "tab": "secrets"}),
    ],
)
async def test_a_bad_parameter_is_refused(visitor, view, query):
    assert (await visitor.get(view, **query)).status_code == 422
