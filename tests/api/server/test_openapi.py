"""The OpenAPI document, held against the server by schemathesis."""

import schemathesis
import trio
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from greenroom import Agent
from greenroom.simulation import FunctionModel
from support.agents import Till, above
from support.served import served

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
ENDLESS = "/v1/events"
RICH = ("/v1/runs", "/v1/chat/completions")
"""Worth the time that it takes to generate requests that break the schema."""
EXAMPLES = 5


def make_plausible(case, ids, approvals):
    """Random names would all be answered with 404, and reach nothing."""
    case.headers.pop("X-Greenroom-Tenant", None)
    case.headers.pop("Idempotency-Key", None)
    if "{id}" in case.path:
        subject = case.path.split("/")[2]
        case.path_parameters["id"] = approvals.pop() if subject == "approvals" else ids[subject]
    if isinstance(case.body, dict):
        if case.path == "/v1/runs":
            case.body["agent"] = "agent"
        elif "model" in case.body and isinstance(case.body.get("messages"), list):
            last = {"role": "user", "content": "Hello"}
            case.body |= {"model": "agent", "messages": [*case.body["messages"], last]}


def fuzz(operation, url, ids, approvals):
    statuses = []
    for mode in schemathesis.GenerationMode:

        @settings(
            max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
        )
        @given(operation.as_strategy(generation_mode=mode))
        def call(case):
            for _ in range(2):
                response = case.call(base_url=url)
                statuses.append(response.status_code)
                case.validate_response(response, checks=CHECKS)
                make_plausible(case, ids, approvals)

        if mode.is_positive or operation.path in RICH:
            call()
    return statuses


async def test_schemathesis_finds_no_500_and_no_reply_that_the_document_does_not_describe():
    count = 6 * EXAMPLES
    agents = Agent(FunctionModel(lambda _: "Hello.")), above(Till().agent(), copies=count)
    async with served(*agents) as client:
        await client.run(agent="parent", mode="start")
        approvals = [(await client.runtime.approvals.next()).id for _ in range(count)]
        schema = schemathesis.openapi.from_dict(await client.json("/openapi.json"))
        unreached = []
        for operation in (each.ok() for each in schema.exclude(path=ENDLESS).get_all_operations()):
            run = await client.run(agent="agent")
            ids = {"runs": run["id"], "sessions": run["session_id"], "models": "agent"}
            url = str(client.base_url)
            if 200 not in await trio.to_thread.run_sync(fuzz, operation, url, ids, approvals):
                unreached.append(operation.label)
    assert unreached == []
