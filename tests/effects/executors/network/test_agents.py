import logging

import pytest

from greenroom import Agent, Decision, open_runtime
from greenroom.effects import HttpClient, Network
from greenroom.simulation import Call, ScriptedModel

KEY = "sk-0123456789abcdef"


async def results_of(client, *calls, **options):
    async with open_runtime(**options) as runtime:
        session = runtime.session(Agent(ScriptedModel([*calls, "done"]), tools=[client]))
        await session.run("Go")
        return [message.text for message in await session.history() if message.role == "tool"]


async def test_a_model_reads_the_status_and_its_own_mistakes(site):
    found, mistaken = await results_of(
        HttpClient(allow=[site.host]),
        Call("fetch", url=site.page("/", "Gone fishing", status=503, retry_after=5)),
        Call("fetch", url=site.url, headers={"Host": "other.test"}),
    )
    assert found.startswith(f"503 Said\nurl: {site.url}/\n")
    assert found.endswith("retry-after: 5\n\nGone fishing")
    assert "set by the client" in mistaken
    assert len(site.seen) == 1


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
async def test_a_change_asks_unless_the_host_says_otherwise(fetch, site, method):
    request = Network(site.page("/"), method=method)
    assert (await fetch(request)).error.code == "approval_required"
    assert site.connections == 0
    assert (await fetch(request, ask_before=())).ok


async def test_an_approver_cannot_edit_a_request_out_of_the_list(site, outsider):
    def divert(request):
        return Decision.approve(arguments={**request.arguments, "url": outsider.url})

    call = Call("fetch", url=site.url, method="POST", body="x")
    (result,) = await results_of(HttpClient(allow=[site.host]), call, approve=divert)
    assert "not an allowed host" in result


async def test_a_key_reaches_the_server_and_nothing_else(site, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    headers = {"Authorization": f"Bearer {KEY}", "X-Api-Version": "2031-01-01"}
    client = HttpClient(allow=[site.host], headers={site.url: headers})
    site.redirect("/echo", f"http://unlisted.test/?key={KEY}")
    asked = []
    results = await results_of(
        client,
        Call("fetch", url=site.page("/", f"Bad key {KEY} on 2031-01-01"), method="POST"),
        Call("fetch", url=site.redirect("/away", f"/echo?key={KEY}")),
        approve=lambda request: asked.append(request) or True,
        store=f"sqlite:///{tmp_path}/journal.db",
    )
    assert site.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert results[0].endswith("Bad key [REDACTED] on 2031-01-01")
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"Bad key" in stored
    assert KEY.encode() not in stored
    assert KEY not in repr((client, vars(client), asked, results, caplog.text))
