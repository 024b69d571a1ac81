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

from harness.catalogue import PEERS, SCENARIOS, Peer, Row, Size
from harness.offline import go_offline


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1 up.")
    return number


def measure(peer: Peer, scenario: str, size: Size, scratch: Path) -> Row:
    began = time.process_time()
    adapter = importlib.import_module(f"adapters.{peer.name.replace('-', '_')}")
    import_cpu_s = time.process_time() - began

    # Imported late, so that the adapter pays for all the modules that it needs.
    from importlib.metadata import version

    from harness import scenarios

    row: Row = {"version": version(peer.distribution), "python": platform.python_version()}
    if scenario == "import":
        return row | {"cpu_s": import_cpu_s}
    return row | scenarios.run(adapter.open_peer, scenario, size, scratch, on_trio=peer.on_trio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--sessions", type=positive)
    parser.add_argument("--turns", type=positive)
    arguments = parser.parse_args()
    peer, usual = PEERS[arguments.peer], SCENARIOS[arguments.scenario]
    if arguments.scenario == "durable" and not peer.store:
        parser.error(f"{peer.name} has no store of its own.")
    size = Size(arguments.sessions or usual.sessions, arguments.turns or usual.turns)

    attempts = go_offline()
    # Some peers write to the working directory.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        row = measure(peer, arguments.scenario, size, Path(scratch))
    if attempts:
        sys.exit(f"{peer.name} tried to use the network: {attempts}")
    print(json.dumps(row))


if __name__ == "__main__":
    main()
