"""A server's tools under a policy, and the server as a capability."""

import pytest

from greenroom import Constraint, Decision, Policy, Rule, open_runtime
from greenroom.simulation import Call
from support.governed import Person, codes, governed, offered, play

DENIED = "governance_denied"
FEW = Policy(constraints=[Constraint("odd__*", "times", max=2)], vetoed=["odd__pong"])


@pytest.fixture(autouse=True)
def _two_tools(odd):
    schema = {"type": "object", "properties": {"times": {"type": "integer", "default": 9}}}
    odd.plan(pages=[[{"name": "ping", "inputSchema": schema}, "pong"]])


async def test_rules_and_constraints_bind_them_with_the_defaults_of_their_schemas(odd):
    calls = [Call("odd__ping", times=2), Call("odd__ping", times=3), Call("odd__ping")]
    found = await play(governed(FEW, [*calls, Call("odd__pong")], tools=[odd.server()]))
    assert (codes(found), odd.noted("call")) == ([None, DENIED, DENIED, DENIED], ["ping"])


async def test_a_call_asks_once_for_the_policy_and_the_server(odd):
    policy, person = Policy(rules=[Rule("odd__*", "ask_user")]), Person(True)
    agent = governed(policy, Call("odd__ping", times=1), tools=[odd.server(approval="required")])
    [found] = await play(agent, person)
    assert (found.text, [request.arguments for request in person.asked]) == ("ping", [{"times": 1}])


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"arguments": {"times": 2}}, None),
        ({"arguments": {"times": 3}}, DENIED),
        ({"tool": "pong", "schema_digest": None}, DENIED),
    ],
)
async def test_an_edit_of_the_request_gets_round_neither_a_constraint_nor_a_veto(odd, edit, code):
    class Editor:
        def decide(self, request):
            return Decision.approve(arguments=request.arguments | edit)

    policy = Policy(vetoed=["odd__pong"]) if "tool" in edit else FEW
    agent = governed(policy, Call("odd__ping", times=1), tools=[odd.server(approval="required")])
    assert codes(await play(agent, Editor())) == [code]
    assert odd.noted("call") == ([] if code else ["ping"])


async def test_a_server_is_unmounted_whole_and_its_tools_one_by_one(odd):
    agent = governed(None, *["done"] * 4, tools=[odd.server()])
    async with open_runtime() as runtime:
        session = runtime.session(agent)
        for change, name in [
            (session.unmount, "odd"),
            (session.mount, "odd__ping"),
            (session.unmount, "odd"),
            (session.unmount, "odd__pong"),
            (session.mount, "odd"),
        ]:
            await change(name)
            await session.run("Go")
    assert offered(agent) == [[], ["odd__ping"], [], [], ["odd__ping"]]
