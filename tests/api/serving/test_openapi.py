"""The OpenAPI document, and what schemathesis makes of it."""

import enum
from dataclasses import dataclass
from datetime import date

import pydantic
import schemathesis
import trio
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from greenroom import Agent, tool
from greenroom.serving import Grant, Toolbox
from greenroom.simulation import ScriptedModel
from support.serving import http_client, on_loopback

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Item:
    name: str
    parts: "list[Item]"


class Address(pydantic.BaseModel):
    size: Size
    floor: float | None = None


@tool(idempotency=lambda id: id, approval=lambda count: count > 100)
async def order(id: str, item: Item, count: int = 1) -> Item:
    """Order an item."""
    return item


def ship(to: Address, on: date, notes: dict[str, float]) -> dict[str, object]:
    """Ship an order."""
    return {"to": to, "on": on, "notes": notes}


async def grant(identity, tool, arguments):
    return Grant()


TOOLBOX = Toolbox([order, ship, Agent(ScriptedModel(["Hello."]))], grant=grant)


def statuses_of(cases, url):
    statuses = set()

    @settings(
        max_examples=6,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def call(case):
        response = case.call(base_url=url)
        statuses.add(response.status_code)
        # A deadline that has passed is the caller's own doing.
        checks = CHECKS[1:] if response.status_code == 504 else CHECKS
        case.validate_response(response, checks=checks)

    call()
    return statuses


def fuzz(document, url):
    schema = schemathesis.openapi.from_dict(document).include(path_regex="^/tools/")
    return {
        status
        for operation in schema.get_all_operations()
        for mode in schemathesis.GenerationMode
        for status in statuses_of(operation.ok().as_strategy(generation_mode=mode), url)
    }


async def test_each_tool_is_in_the_document_and_schemathesis_finds_no_500():
    async with on_loopback(TOOLBOX) as (url, _), http_client(url) as client:
        document = (await client.get("/openapi.json")).json()
        statuses = await trio.to_thread.run_sync(fuzz, document, url)
    assert {200, 422} <= statuses and 500 not in statuses
    assert {"/tools", "/tools/order", "/tools/ship", "/tools/agent"} <= document["paths"].keys()
    schemas = document["components"]["schemas"]
    reference = schemas["Tool.order"]["properties"]["item"]["$ref"]
    assert schemas[reference.removeprefix("#/components/schemas/")]["required"] == ["name", "parts"]
