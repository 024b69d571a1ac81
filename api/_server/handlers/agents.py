"""What the server offers."""

import msgspec

from greenroom._server import shapes
from greenroom._server.exchange import Exchange
from greenroom.actors._agents.definition import Definition


async def list_agents(exchange: Exchange, _: None) -> shapes.Page[shapes.Agent]:
    """The agents and workflows that a run can be started with."""
    return shapes.Page([_shown(agent) for agent in exchange.agents.values()])


def _shown(agent: Definition) -> shapes.Agent:
    schema = None if agent._output is None else msgspec.json.decode(agent._output.schema_json)
    return shapes.Agent(agent.name, schema)
