"""Measure one peer on one scenario in this process, and print one JSON line.

Run it with the Python of the peer's venv. compare.py does so for every peer and scenario.
"""

import argparse
import contextlib
import importlib
import json
import platform
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from harness.catalogue import PEERS, SCENARIOS, Peer, Row, Size
from harness.offline import go_offline
from harness.workload import Workload


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1 up.")
    return number


def measure(peer: Peer, scenario: str, size: Size, scratch: Path, url: str | None) -> Row:
    began = time.process_time()
    adapter = importlib.import_module(f"adapters.{peer.name.replace('-', '_')}")
    if not peer.floor:
        adapter.build_agent(Workload(sleep=None, longest=0))
    import_cpu_s = time.process_time() - began

    # Imported late, so that the adapter pays for all the modules that it needs.
    from importlib.metadata import version

    from harness import scenarios

    row: Row = {"version": version(peer.distribution), "python": platform.python_version()}
    if scenario == "import":
        return row | {"cpu_s": import_cpu_s}
    if scenario == "fairness":
        from harness import fairness

        return row | fairness.run(size)
    if scenario == "asyncio":
        from harness import from_asyncio

        return row | from_asyncio.run(size)
    return row | scenarios.run(
        adapter.open_peer, scenario, size, scratch, on_trio=peer.on_trio, url=url
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--sessions", type=positive)
    parser.add_argument("--turns", type=positive)
    arguments = parser.parse_args()
    peer, usual = PEERS[arguments.peer], SCENARIOS[arguments.scenario]
    if not peer.takes_part_in(arguments.scenario):
        parser.error(f"{peer.name} takes no part in {arguments.scenario}.")
    size = Size(arguments.sessions or usual.sessions, arguments.turns or usual.turns)

    with contextlib.ExitStack() as stack:
        url = address = None
        if arguments.scenario == "http":
            from harness import provider

            url = stack.enter_context(provider.running())
            address = urlsplit(url).hostname, urlsplit(url).port
        attempts = go_offline(but_for=address)
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(contextlib.chdir(scratch))  # Some peers write there.
        row = measure(peer, arguments.scenario, size, Path(scratch), url)
    if attempts:
        sys.exit(f"{peer.name} tried to use the network: {attempts}")
    print(json.dumps(row))


if __name__ == "__main__":
    main()
