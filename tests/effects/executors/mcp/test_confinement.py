"""An HTTP server cannot take the client past its grant, or past its limits."""

import gzip

import pytest

from greenroom import ToolError
from greenroom.effects import Harness, McpServer, open_harness
from support import sites

resolver, new_site, site, outsider = sites.resolver, sites.new_site, sites.site, sites.outsider


async def failure_to_list(url, site):
    harness = Harness(executors=[McpServer("a", url=url)], network=[site.host])
    async with open_harness(harness) as opened:
        with pytest.raises(ToolError) as caught:
            await opened.tools()
    return str(caught.value)


@pytest.mark.parametrize("status", [302, 307, 308])
async def test_a_redirect_to_another_origin_is_not_followed(site, outsider, status):
    url = site.redirect("/mcp", outsider.url + "/mcp", status)
    assert "redirect" in (await failure_to_list(url, site)).lower()
    assert set(site.targets) == {"/mcp"}


async def test_compression_does_not_stretch_the_limit_on_a_reply(site):
    body = gzip.compress(b" " * 40_000_000, compresslevel=1)
    url = site.page("/mcp", body, type="application/json", content_encoding="gzip")
    assert "compressed" in await failure_to_list(url, site)
