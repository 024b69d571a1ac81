"""The memory store's subscriptions, by topic and by session."""

from itertools import islice

from greenroom.effects._stores.records import SessionKey, Subscription


class Subscriptions:
    """Both indexes keep the order of subscription."""

    def __init__(self) -> None:
        self._by_topic: dict[tuple[str | None, str], dict[SessionKey, Subscription]] = {}
        self._by_session: dict[SessionKey, dict[str, Subscription]] = {}

    def to_topic(
        self, tenant: str | None, topic: str, after: int, limit: int
    ) -> list[Subscription]:
        """See `Store.subscribers`."""
        every = self._by_topic.get((tenant, topic), {}).values()
        return list(islice((each for each in every if each.number > after), limit))

    def of_session(self, session: SessionKey) -> list[Subscription]:
        """See `Store.subscriptions`."""
        return list(self._by_session.get(session, {}).values())

    def set(self, number: int, session: SessionKey, topic: str, agent: str) -> None:
        """See `Tables.set_subscription`."""
        topics = self._by_session.setdefault(session, {})
        number = topics[topic].number if topic in topics else number
        topics[topic] = Subscription(number=number, session=session, agent=agent, topic=topic)
        self._by_topic.setdefault((session.tenant, topic), {})[session] = topics[topic]

    def remove(self, session: SessionKey, topic: str) -> None:
        """See `Tables.remove_subscription`."""
        if self._by_session.get(session, {}).pop(topic, None) is None:
            return
        del self._by_topic[session.tenant, topic][session]
        if not self._by_session[session]:
            del self._by_session[session]
        if not self._by_topic[session.tenant, topic]:
            del self._by_topic[session.tenant, topic]
