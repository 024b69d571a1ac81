"""The app among others: its prefix, its lifetime, its parts and its options."""

import pytest
from fastapi import FastAPI

from greenroom import open_runtime
from greenroom.server import Server
from greenroom.serving import Toolbox
from support.agents import add, scripted
from support.served import by_header, caller, listening, refusal, served


async def test_every_part_works_under_a_prefix_and_behind_middleware():
    server = Server([scripted("Hello.")], toolbox=Toolbox([add]), inspector=True)
    app = FastAPI()
    app.mount("/a b/{shop}", server)
    app.middleware("http")(lambda request, call_next: call_next(request))

    async with open_runtime() as runtime, server.serving(runtime), listening(app) as client:
        client.base_url = client.base_url.join("/a%20b/acme")
        async with client.stream_run(session_id="x/y") as stream:
            assert (await stream.rest())[-1]["outcome"]["text"] == "Hello."
        assert (await client.json("/v1/sessions/x%2Fy"))["id"] == "x/y"
        assert (await client.post("/tools/add", json={"a": 1, "b": 2})).json()["output"] == 3
        assert "<html" in (await client.get("/inspector", follow_redirects=True)).text
        document = await client.json("/openapi.json")
        assert document["servers"] == [{"url": "/a%20b/acme"}]
        assert {"/v1/runs", "/tools/add"} <= document["paths"].keys()


async def test_the_inspector_and_the_tools_are_there_only_if_asked_for():
    async with served(scripted()) as client:
        for path in ("/inspector/", "/tools", "/mcp"):
            assert refusal(await client.get(path)) == (404, "not_found")


async def test_it_answers_503_unless_it_is_serving_and_can_serve_again():
    server = Server([scripted("Hello.")], authenticate=by_header)
    async with listening(server) as client:
        for _ in range(2):
            assert refusal(await client.get("/health")) == (503, "not_serving")
            async with open_runtime() as runtime, server.serving(runtime):
                assert await client.json("/health") == {"status": "ok"}
                await client.run(headers=caller("operator"))
                with pytest.raises(RuntimeError, match="serving already"):
                    await server.serving(runtime).__aenter__()


async def test_an_agent_that_could_not_be_resumed_is_refused_at_the_start(tmp_path):
    async with open_runtime(store=f"sqlite:///{tmp_path}/desk.db") as runtime:
        with pytest.raises(ValueError, match=r"'clerk' .* open_runtime\(agents="):
            await Server([scripted(name="clerk")]).serving(runtime).__aenter__()


async def test_every_part_refuses_in_one_shape():
    async with served(toolbox=Toolbox([add]), inspector=True) as client:
        assert refusal(await client.get("/inspector/nothing")) == (404, "not_found")
        for path in ("/health", "/v1/agents", "/tools", "/mcp", "/inspector/"):
            assert refusal(await client.put(path)) == (405, "method_not_allowed")
        assert (await client.head("/health")).status_code == 200


async def test_an_exception_leaves_the_block_as_it_came():
    with pytest.raises(KeyError):
        async with open_runtime() as runtime, Server().serving(runtime):
            raise KeyError


async def test_a_page_of_an_allowed_origin_may_call_and_read():
    origin = {"Origin": "https://app.example.com"}
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    async with served(scripted("Hi."), origins=origin.values(), authenticate=by_header) as client:
        assert (await client.options("/v1/runs", headers=origin | asking)).status_code == 200
        response = await client.send_run(headers=origin | caller("acme/ana"))
        assert response.headers["access-control-allow-origin"] == origin["Origin"]
        other = await client.send_run(
            headers={"Origin": "https://example.org"} | caller("acme/ana")
        )
        assert refusal(other) == (403, "origin_not_allowed")
        assert "access-control-allow-origin" not in other.headers


async def test_a_bug_in_the_host_is_logged_and_not_shown(caplog):
    async def authenticate(request):
        raise KeyError("s3cret")

    async with served(scripted(), authenticate=authenticate) as client:
        response = await client.get("/v1/agents")
    assert refusal(response) == (500, "internal_error")
    assert "s3cret" in caplog.text and "s3cret" not in response.text


async def test_a_body_over_the_limit_is_refused():
    async with served(scripted("Hi."), max_body_bytes=30) as client:
        assert refusal(await client.send_run("x" * 30)) == (413, "body_too_large")
        await client.run("x")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"agents": scripted()}, "must be a list"),
        ({"agents": [scripted(), scripted()]}, "Two agents are named"),
        ({"toolbox": [add]}, "takes a Toolbox"),
        ({"max_runs": 0}, "max_runs=0"),
        ({"authenticate": "token"}, "takes a function"),
        ({"hosts": "example.com"}, "list of strings"),
        ({"hosts": ["example.com:80"]}, "not a host's name"),
        ({"origins": ["*"]}, "not an origin"),
    ],
)
def test_a_bad_option_is_refused(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Server(**options)
