"""The agents that an agent leads to."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from greenroom.actors._agents.offers import SubAgent

if TYPE_CHECKING:
    from greenroom.actors._agents.definition import Definition


def agents_in(root: "Definition") -> Iterator["Definition"]:
    """The agent, all below it and all that it may hand off to, each once."""
    seen, unvisited = set(), [root]
    while unvisited:
        if (agent := unvisited.pop()) not in seen:
            seen.add(agent)
            yield agent
            unvisited += [offer.agent for offer in agent.tools if isinstance(offer, SubAgent)]
            unvisited += handed_to(agent)


def team_of(root: "Definition") -> dict[str, "Definition"]:
    """The agents that may have a conversation which begins with `root`. Raises ValueError."""
    team, unvisited = {root.name: root}, [root]
    while unvisited:
        for agent in handed_to(unvisited.pop()):
            if agent.name not in team:
                unvisited.append(agent)
            if team.setdefault(agent.name, agent) is not agent:
                raise ValueError(f"Handoffs lead to two agents named {agent.name!r}. Rename one.")
    for agent in team.values():
        for name in (each.agent for each in agent.handoffs if isinstance(each.agent, str)):
            if name not in team:
                raise ValueError(
                    f"Agent {agent.name!r} hands off to {name!r}, but from {root.name!r} handoffs "
                    f"lead only to: {', '.join(team)}. Start the session with an agent that does."
                )
    return team


def handed_to(agent: "Definition") -> list["Definition"]:
    """The agents among its handoffs, without those that it only names."""
    return [each.agent for each in agent.handoffs if not isinstance(each.agent, str)]
