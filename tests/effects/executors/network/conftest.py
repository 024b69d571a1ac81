import pytest

from greenroom.effects import Harness, HttpClient, Network, open_harness
from support import sites

resolver, new_site, site, outsider = sites.resolver, sites.new_site, sites.site, sites.outsider


@pytest.fixture
async def fetch(site):
    """Perform one request, by a client that allows `site` unless it is told otherwise."""

    async def fetch(request, *, approved=False, **settings):
        request = Network(request) if isinstance(request, str) else request
        client = HttpClient(**{"allow": [site.host], **settings})
        async with open_harness(Harness(executors=[client])) as harness:
            return await harness.perform(request, approved=approved)

    return fetch
