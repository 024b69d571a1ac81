import json

import pytest

from greenroom.effects import Network


async def test_redirects_are_bounded(fetch, site):
    result = await fetch(site.redirect("/loop", "/loop"))
    assert result.error.code == "effect_failed"
    assert "10 redirects" in result.text
    assert len(site.seen) == 11


@pytest.mark.parametrize(
    ("method", "status", "then"),
    [("POST", 302, "GET"), ("PUT", 303, "GET"), ("POST", 307, "POST"), ("PUT", 301, "PUT")],
)
async def test_the_status_decides_the_next_method(fetch, site, method, status, then):
    done = site.page("/done")
    request = Network(site.redirect("/", done, status), method=method, body="né")
    result = await fetch(request, approved=True)
    assert json.loads(result.attachments.metadata_json)["url"] == done
    assert site.seen[1].method == then
    assert site.seen[1].body == (b"" if then == "GET" else "né".encode())


async def test_an_answered_change_is_not_reported_as_denied(fetch, site, outsider):
    request = Network(site.redirect("/", outsider.url, 303), method="POST")
    result = await fetch(request, approved=True)
    assert result.ok
    assert result.text.startswith("303")
    assert "not followed" in result.text


async def test_an_approved_change_stays_with_its_origin(fetch, site, outsider):
    request = Network(site.redirect("/", outsider.url, 307), method="POST", body="x")
    result = await fetch(request, approved=True, allow=[site.host, outsider.host])
    assert "not passed on to another origin" in result.text


async def test_no_key_follows_a_redirect_to_another_origin(fetch, site, new_site):
    other = await new_site()
    site.redirect("/away", other.redirect("/", site.page("/back")))
    headers = {"Cookie": "a=1", "Accept": "text/plain", "X-KEY": "the model's"}
    request = Network(site.redirect("/", "/away"), headers=headers)
    keys = {site.url: {"X-Key": "the host's"}}
    assert (await fetch(request, allow=[site.host, other.host], headers=keys)).ok
    assert [each.headers.get("x-key") for each in site.seen] == ["the host's", "the host's", None]
    assert other.seen[0].headers.keys() == {"host", "user-agent", "accept", "accept-encoding"}
    assert other.seen[0].headers["accept"] == "text/plain"
