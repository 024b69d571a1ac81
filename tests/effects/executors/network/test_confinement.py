import pytest

from greenroom.effects import Harness, HttpClient, Network, open_harness


async def test_a_host_that_is_not_listed_is_denied_and_not_looked_up(fetch, outsider, resolver):
    for url in (outsider.url, f"http://unlisted.test:{outsider.port}"):
        result = await fetch(Network(url, method="POST"))
        assert result.error.code == "effect_denied"
        assert "not an allowed host" in result.text
    assert resolver.asked == []


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_every_redirect_is_checked(fetch, site, outsider, status):
    site.redirect("/second", outsider.url, status)
    result = await fetch(site.redirect("/first", "second", status))
    assert result.error.code == "effect_denied"
    assert f"{outsider.host} is not an allowed host" in result.text
    assert site.targets == ["/first", "/second"]


@pytest.mark.parametrize(
    "location",
    [
        "//{outsider}/",
        "http://{site}@{outsider}/",
        "http://{outsider}\\@{site}/",
        "http://{outsider}#@{site}/",
        "http://127.1:{port}/",
        "ftp://{outsider}/",
        "file://{file}",
        "http://[",
    ],
)
async def test_no_spelling_of_a_location_gets_out(fetch, site, outsider, location, tmp_path):
    names = {"site": site.host, "outsider": outsider.host, "port": outsider.port, "file": tmp_path}
    result = await fetch(site.redirect("/", location.format(**names)))
    assert result.error.code == "effect_denied"


async def test_the_harness_and_the_request_only_narrow(site, outsider):
    client = HttpClient(allow=[site.host, outsider.host])
    away = site.redirect("/", outsider.url)
    async with open_harness(Harness(executors=[client], network=[site.host])) as harness:
        assert (await harness.perform(Network(away, network="allow"))).error.code == "effect_denied"
    async with open_harness(Harness(executors=[client])) as harness:
        result = await harness.perform(Network(away, network=(site.host,)))
        assert result.error.code == "effect_denied"
    assert site.targets == ["/", "/"]


@pytest.mark.parametrize("allow", ["allow", ["*.corp.test"]])
async def test_a_wildcard_does_not_reach_this_machine(fetch, outsider, resolver, allow):
    resolver.names["db.corp.test"] = ["127.0.0.1"]
    url = f"http://db.corp.test:{outsider.port}/"
    for request in (Network(url), Network(url, network=("db.corp.test",))):
        result = await fetch(request, allow=allow)
        assert result.error.code == "effect_denied"
        assert "not on the public internet" in result.text
    assert (await fetch(outsider.url, allow=allow)).error.code == "effect_denied"


async def test_a_redirect_to_a_private_address_is_denied(fetch, site, outsider, resolver):
    resolver.names["db.corp.test"] = ["127.0.0.1"]
    url = site.redirect("/", f"http://db.corp.test:{outsider.port}/")
    assert (await fetch(url, allow=[site.host, "*.corp.test"])).error.code == "effect_denied"


@pytest.mark.parametrize(
    "settings", [{"allow": ["db.corp.test"]}, {"allow": ["*.corp.test"], "allow_private": True}]
)
async def test_the_host_can_opt_in_and_a_name_is_resolved_once(fetch, site, resolver, settings):
    resolver.names["db.corp.test"] = ["127.0.0.1"]
    site.page("/", "inside")
    assert "inside" in (await fetch(f"http://DB.corp.test.:{site.port}", **settings)).text
    assert resolver.asked == ["db.corp.test"]
    assert site.seen[0].headers["host"] == f"db.corp.test:{site.port}"


async def test_a_kept_connection_serves_no_client_with_a_lesser_grant(site):
    class Trusted(Network):
        pass

    trusted = HttpClient(allow=[site.host])
    trusted.kinds = (Trusted,)
    async with open_harness(Harness(executors=[trusted, HttpClient(allow="allow")])) as harness:
        assert (await harness.perform(Trusted(site.url))).ok
        assert (await harness.perform(Network(site.url))).error.code == "effect_denied"


async def test_proxy_variables_and_netrc_are_ignored(fetch, site, outsider, monkeypatch, tmp_path):
    (tmp_path / ".netrc").write_text("default login ana password hunter2")
    settings = {"http_proxy": outsider.url, "all_proxy": outsider.url, "no_proxy": ""}
    for name, value in {**settings, "netrc": str(tmp_path / ".netrc")}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    assert (await fetch(site.page("/"))).ok
    assert "authorization" not in site.seen[0].headers
