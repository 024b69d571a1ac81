"""The sizing script at a tiny size, and its arithmetic."""


async def test_writes_are_counted_and_can_be_replayed(monkeypatch):
    import sizing
    from harness import provider

    monkeypatch.setattr(sizing, "SESSIONS", 4)
    with provider.running() as url, sizing.sqlite_databases() as new_database:
        costs = await sizing.measure(new_database, url, live_kib=0)

    assert 3 < costs.writes < 4  # A reply, an intent and a result, and a few for the run.
    assert 0 < costs.commits_together <= costs.writes
    assert costs.stored_kib > sizing.TURNS * sizing.RESULT_CHARACTERS / 1024


def test_the_deployment_follows_from_the_costs():
    from harness.deployment import Costs, render

    costs = Costs(3, 3, 0.1, stored_kib=1024, live_kib=1024, cpu_ms=5, locked_ms=0.3)
    rows = [line.strip("| ").split(" | ") for line in render({"S": costs}).splitlines()[-7:]]
    assert dict(rows) == {
        "Disk, in GiB": "9,766",
        "Writes a second": "30,000",
        "Live sessions per worker": "1,000",
        "Their memory, in MiB": "1,000",
        "Workers, of one core each": "100",
        "Live sessions per store": "16,700",
        "Stores": "6",
    }
