"""Settings that are refused when a toolbox is made."""

import pytest

from greenroom import Agent, tool
from greenroom.effects import McpServer
from greenroom.serving import Grant, Toolbox

AGENT = Agent("openai:unused")


def add(a: int, b: int) -> int:
    return a + b


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: Toolbox(add), "takes a list"),
        (lambda: Toolbox([]), "is empty"),
        (lambda: Toolbox([5]), "made from a function"),
        (lambda: Toolbox([AGENT, tool(add, name="agent")]), "Two tools are named 'agent'"),
        (lambda: Toolbox([AGENT.as_tool(isolation="read_only")]), "has no parent"),
        (lambda: Toolbox([McpServer("files", command=["unused"])]), "Serve an agent"),
        (lambda: Toolbox([add], grant=lambda identity: None), "identity, tool, arguments"),
        (lambda: Toolbox([add], harness=None), "give a Harness"),
        (lambda: Toolbox([add], timeout=None), "seconds above 0"),
        (lambda: Toolbox([add], approval_wait=float("inf")), "number of seconds"),
        (lambda: Toolbox([add], max_bytes=2**21), "from 1 to 1,048,576"),
        (lambda: Toolbox([add], max_concurrency=0), "from 1 to"),
        (lambda: Toolbox([add], method="GET"), "POST, PUT, PATCH"),
        (lambda: Grant(capabilities="orders.refund"), "is a list"),
        (lambda: Grant(approved="no"), "True, False"),
    ],
)
def test_a_bad_setting_is_explained(make, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        make()
