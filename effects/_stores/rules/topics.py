"""Which sessions listen to a topic."""

from greenroom.effects._stores.rules.inputs import root_for
from greenroom.effects._stores.rules.tables import Tables
from greenroom.effects._stores.writes import Subscribe, Unsubscribe


def subscribe(tables: Tables, write: Subscribe) -> None:
    """Add a subscription, and its session if that is new."""
    tree = root_for(tables, write.session, write.agent, write.at_ms)
    tables.set_subscription(tables.next_number(), tree, write.topic, write.agent)


def unsubscribe(tables: Tables, write: Unsubscribe) -> None:
    """End a subscription, if there is one."""
    if tree := tables.tree(write.session):
        tables.remove_subscription(tree, write.topic)
