"""Holds statements back, so that a batch of writes costs a few round trips and not hundreds."""

from greenroom.effects._stores.sql.database import Database, Row


class Pending:
    """Statements that have yet to run. A query runs them first, and so sees what they did."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._inserts: dict[str, list[Row]] = {}
        self._changes: list[tuple[str, list[Row]]] = []

    def insert(self, sql: str, *values: object) -> None:
        """Add a row that nothing before it in the batch depends on the absence of."""
        self._inserts.setdefault(sql, []).append(values)

    def change(self, sql: str, *values: object) -> None:
        """Run a statement after all the inserts, and in order with the other changes."""
        if self._changes and self._changes[-1][0] == sql:
            self._changes[-1][1].append(values)
        else:
            self._changes.append((sql, [values]))

    def query(self, sql: str, *values: object) -> list[Row]:
        """The rows of a query."""
        self.flush()
        return self._db.query(sql, values)

    def flush(self) -> None:
        """Run all that has gathered."""
        if self._inserts or self._changes:
            statements = [*self._inserts.items(), *self._changes]
            self._inserts, self._changes = {}, []
            self._db.execute(statements)
