"""Those who keep the workers busy, and who remember what they were promised."""

from collections import Counter

from attrs import define


@define
class Order:
    """One message, and the answer to the one request for approval that it leads to."""

    session: str
    verdict: str
    run: str | None = None
    """Known once the message has been acknowledged."""
    request: str | None = None
    is_decided: bool = False
    """Whether the verdict has been acknowledged."""


class Customers:
    """Each session orders again when its order ends. What was acknowledged is never sent again."""

    def __init__(self, random, *, trees, verdicts):
        self.orders = {}
        self.cursor = 0
        self.are_ordering = True
        self.unsent = {}
        self._random = random
        self._verdicts = verdicts
        self._unacknowledged = {}
        self._unfinished = {}
        self._ended = Counter()
        # A fifth of the sessions keep a second message queued.
        for number in [*range(trees), *range(trees // 5)]:
            self._order(f"session-{number}")

    @property
    def are_served(self):
        return not self._unfinished and not self._unacknowledged

    def send_again(self, commands):
        """Take back what was given to a worker that has gone, or that refused it."""
        self.unsent |= {
            key: self._unacknowledged[key] for key in commands if key in self._unacknowledged
        }

    def hear(self, report):
        key = report.get("verb"), report.get("order")
        match report["kind"]:
            case "acknowledged" if key[0] == "send":
                self._unacknowledged.pop(key, None)
                self._note_run(self.orders[key[1]], report["run"])
            case "acknowledged" | "closed":
                self._unacknowledged.pop(key, None)
                self.orders[key[1]].is_decided |= report["kind"] == "acknowledged"
            case "refused":
                self.send_again([key])
            case "asked" | "ended" if report["cursor"] > self.cursor:
                self.cursor = report["cursor"]
                self._hear_news(report)

    def _hear_news(self, report):
        if report["kind"] == "ended":
            self._ended[report["run"]] += 1
            assert self._ended[report["run"]] == 1, f"{report['run']} ended twice"
            self._order_again(report["run"])
            return
        name, order = report["order"], self.orders[report["order"]]
        assert order.request is None, f"{name} was asked about twice"
        order.request = report["request"]
        if order.verdict != "cancel":
            self._command(order.verdict, name, order.request)
        elif order.run is not None:
            self._command("cancel", name, order.run)
        else:
            order.verdict = "deny"  # Its run is not known yet.
            self._command("deny", name, order.request)

    def _note_run(self, order, run):
        assert order.run in (None, run), "one key started two runs"
        if order.run is None:
            order.run = run
            self._unfinished[run] = order
            if run in self._ended:
                self._order_again(run)

    def _order_again(self, run):
        if (order := self._unfinished.pop(run, None)) and self.are_ordering:
            self._order(order.session)

    def _order(self, session):
        name = f"order-{len(self.orders)}"
        self.orders[name] = Order(session, self._random.choice(self._verdicts))
        self._command("send", name, session)

    def _command(self, verb, name, target):
        command = {"verb": verb, "order": name, "target": target}
        self.unsent[verb, name] = self._unacknowledged[verb, name] = command
