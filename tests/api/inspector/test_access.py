import pytest

from support.inspector import Shop, visiting


async def test_a_tenant_sees_and_answers_only_its_own(runtime, shop):
    run, request = await shop.ask(runtime.for_tenant("acme"))
    await shop.ask(runtime, "the-operators")
    async with visiting(runtime, "acme") as visitor:
        assert "the-operators" not in (await visitor.see("sessions")).text
        assert len((await visitor.see("approvals")).all("request")) == 1
        assert (await visitor.get("session", id="ticket-7")).status_code == 200
        assert (await visitor.get("session", id="the-operators", tenant="")).status_code == 404

    async with visiting(runtime, "globex") as visitor:
        assert "No sessions yet" in (await visitor.see("sessions")).text
        assert (await visitor.see("approvals")).all("request") == []
        assert (await visitor.get("approvals")).json()["waiting"] == ""
        unknown = await visitor.get("session", id="ticket-7")
        theirs = await visitor.get("session", id="ticket-7", tenant="acme")
        assert (theirs.status_code, theirs.text) == (404, unknown.text)
        await shop.ask(runtime.for_tenant("globex"), "own")
        assert (
            await visitor.get("session", id="own", member=request.session_id)
        ).status_code == 404
        for action, id in ("approve", request.id), ("deny", request.id), ("cancel", run.id):
            assert (await visitor.post(action, id=id)).status_code == 404
    assert await runtime.for_tenant("acme").approvals.pending() == [request]


@pytest.mark.parametrize(("caller", "status"), [("acme-reader", 403), ("stranger", 401)])
async def test_only_an_approver_may_act(runtime, shop, caller, status):
    run, request = await shop.ask(runtime.for_tenant("acme"))
    async with visiting(runtime, caller) as visitor:
        for action, id in ("approve", request.id), ("deny", request.id), ("cancel", run.id):
            assert (await visitor.post(action, id=id)).status_code == status
    assert await runtime.approvals.pending() == [request]


async def test_one_who_may_not_approve_sees_the_sessions_without_their_requests(runtime, shop):
    await shop.ask(runtime.for_tenant("acme"))
    async with visiting(runtime, "acme-reader") as visitor:
        assert (await visitor.get("approvals")).status_code == 403
        assert (await visitor.get("sessions")).json()["waiting"] == ""
        view = await visitor.see("session", id="ticket-7", tab="runs")
    assert "needs approval" in view.one("tree").text
    assert view.all("request") == view.all("button") == []


async def test_the_operator_of_one_tenants_runtime_sees_no_other(runtime, shop):
    """As with `greenroom inspect --tenant`."""
    await shop.ask(runtime.for_tenant("acme"), "ours")
    _, theirs = await shop.ask(runtime.for_tenant("globex"), "theirs")
    async with visiting(runtime.for_tenant("acme")) as visitor:
        assert (await visitor.see("sessions")).one("tbody").texts("a") == ["ours"]
        assert (await visitor.get("session", id="theirs", tenant="globex")).status_code == 404
        assert (await visitor.post("approve", id=theirs.id)).status_code == 404


async def test_approving_takes_the_callers_level(runtime, visitor):
    shop = Shop(approval_level=2)
    run, request = await shop.ask(runtime.for_tenant("acme"))
    async with visiting(runtime, "acme") as junior:
        assert "needs level=2" in (await junior.post("approve", id=request.id)).text
    await visitor.do("approve", id=request.id)
    await run.wait()
    assert shop.refunds == [(12, 8900)]


async def test_a_stranger_gets_the_page_and_no_data(runtime):
    async with visiting(runtime, "stranger") as visitor:
        page = await visitor.client.get("")
        policy = page.headers["content-security-policy"]
        assert page.status_code == 200
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        for view in "sessions", "approvals", "session":
            assert (await visitor.get(view, id="x")).status_code == 401
        assert (await visitor.client.get("static/..%2Fapp.py")).status_code == 404


async def test_a_page_of_another_site_cannot_act_or_look(runtime, visitor, shop):
    _, request = await shop.ask(runtime)
    body = f'{{"id": "{request.id}"}}'
    for headers, status in (
        ({"Content-Type": "application/json", "Origin": "https://elsewhere.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ):
        response = await visitor.client.post("actions/approve", content=body, headers=headers)
        assert response.status_code == status
    for path in "", "views/sessions":
        response = await visitor.client.get(path, headers={"Host": "elsewhere.example"})
        assert response.status_code == 403
    assert await runtime.approvals.pending() == [request]
