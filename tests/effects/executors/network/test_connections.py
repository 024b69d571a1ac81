import shutil
import ssl
import subprocess

import pytest
import trio

from greenroom import Agent, open_runtime
from greenroom.effects import Harness, HttpClient, Network, open_harness
from greenroom.simulation import Call, ScriptedModel


def harness_for(site):
    return open_harness(Harness(executors=[HttpClient(allow=[site.host])]))


async def test_a_connection_is_reused_without_cookies_and_closed_at_the_end(site):
    url = site.page("/", set_cookie="session=hunter2")
    async with harness_for(site) as harness:
        results = [await harness.perform(Network(url)) for _ in range(3)]
    assert (site.connections, len(site.seen)) == (1, 3)
    assert not any("cookie" in each.headers for each in site.seen)
    assert not any("hunter2" in result.text for result in results)
    await site.until(lambda: not site.open)


async def test_tenants_share_no_connection(site):
    model = ScriptedModel([Call("fetch", url=site.page("/")), "done"])
    agent = Agent(model, tools=[HttpClient(allow=[site.host])])
    async with open_runtime() as runtime:
        for tenant in ("acme", "acme", "globex"):
            await runtime.for_tenant(tenant).session(agent).run("Go")
    assert (site.connections, len(site.seen)) == (2, 3)


async def test_an_idle_connection_expires(site, mock_clock):
    async with harness_for(site) as harness:
        await harness.perform(Network(site.page("/")))
        assert site.open == 1
        mock_clock.jump(31)
        await site.until(lambda: not site.open)


async def test_a_read_is_sent_again_if_a_kept_connection_dies_under_it(site):
    async def die_once(stream):
        site.page("/flaky", "second try")

    site.routes["/flaky"] = die_once
    async with harness_for(site) as harness:
        await harness.perform(Network(site.page("/")))
        assert "second try" in (await harness.perform(Network(f"{site.url}/flaky"))).text


@pytest.mark.parametrize("answer", [b"", b"SSH-2.0\r\n\r\n"])
async def test_a_change_without_an_answer_is_in_doubt_and_not_sent_again(site, answer):
    url = site.hang_up("/lost", after=answer)
    async with harness_for(site) as harness:
        await harness.perform(Network(site.page("/")))
        change = await harness.perform(Network(url, method="DELETE"), approved=True)
        read = await harness.perform(Network(url))
    assert (change.error.code, read.error.code) == ("effect_in_doubt", "effect_failed")
    assert [each.method for each in site.seen].count("DELETE") == 1


async def test_a_change_that_never_left_is_not_in_doubt(fetch):
    with trio.socket.socket() as deaf:
        await deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        for place, reason in ((host, "refused"), ("unknown.test", "not found")):
            request = Network(f"http://{place}/", method="POST")
            result = await fetch(request, approved=True, allow=[place])
            assert result.error.code == "effect_failed"
            assert reason in result.text


async def test_a_dead_address_gives_way_to_the_next(fetch, site, resolver):
    resolver.names["two.test"] = ["127.0.0.2", "127.0.0.1"]
    with trio.socket.socket() as deaf:
        await deaf.bind(("127.0.0.2", site.port))
        assert (await fetch(f"http://two.test:{site.port}/", allow=["two.test"])).ok


async def test_a_cancel_hangs_up(site):
    async with harness_for(site) as harness:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(harness.perform, Network(site.stall("/stall")))
            await site.until(lambda: site.seen)
            nursery.cancel_scope.cancel()
        await site.until(lambda: not site.open)
        assert (await harness.perform(Network(site.page("/")))).ok


@pytest.fixture
def certificate(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -out cert.pem"
        " -keyout key.pem -subj /CN=api.test -addext subjectAltName=DNS:api.test"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    return tls, str(tmp_path / "cert.pem")


async def test_https_checks_the_name_and_alone_carries_a_key(
    fetch, site, new_site, resolver, certificate, monkeypatch
):
    tls, path = certificate
    monkeypatch.setenv("SSL_CERT_FILE", path)
    secure = await new_site(tls)
    resolver.names = {"api.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}
    keys = {f"api.test:{port}": {"X-Key": "k"} for port in (secure.port, site.port)}
    settings = {"allow": ["api.test", "other.test"], "headers": keys}
    assert (await fetch(f"https://api.test:{secure.port}/", **settings)).ok
    assert (await fetch(f"http://api.test:{site.port}/", **settings)).ok
    assert [each.headers.get("x-key") for each in secure.seen + site.seen] == ["k", None]
    assert "mismatch" in (await fetch(f"https://other.test:{secure.port}/", **settings)).text
