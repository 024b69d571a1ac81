"""Compare Greenroom's own cost with that of other agent frameworks.

    python benchmarks/compare.py               against the trio floor, Agno, AutoGen and Strands
    python benchmarks/compare.py all           against every peer
    python benchmarks/compare.py greenroom     alone, with nothing to set up

Run it with a Python that has Greenroom installed. Each peer gets a venv of pinned versions, made
on first use, with uv if it is on PATH and with pip if not. Only that step uses the network.

The workload is the same for all: a scripted model with no latency counts upward by calling an
async `add` tool, and a turn is one model call and its tool call. The harness checks the answers
and the number of calls, and refuses other connections. Each scenario runs in a fresh process, the
peers take turns, and the figures are medians. Compare figures only within one run.

    throughput   200 sessions of 10 turns, all at once
    durable      100 sessions of 10 turns, all at once, on the peer's own store
    growth       100 sessions of 50 turns and one of 5,000, one at a time
    http         1,000 sessions at once, on the peer's own client, against a provider on loopback
    cancel       2,000 sessions wait on the model, and are then cancelled
    import       importing the framework and building an agent
    crowd        1,000 sessions in flight at once, and 100,000, which need 3 GB
    fairness     a quiet session's turns, alone and beside one that starts 1,000 children
    asyncio      throughput from asyncio, with the tool on trio and on asyncio, against native

The report goes to standard output as Markdown, and progress to standard error. The exit status
is 1 if Greenroom misses a target or fails a scenario. To see why a peer fails, run
`benchmarks/measure.py PEER SCENARIO` with the Python of its venv.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from harness import chart, page, report, venvs, verdicts
from harness.catalogue import DEFAULT_PEERS, GREENROOM, PEERS, SCENARIOS, Peer, Row
from harness.measures import OVER_HTTP
from harness.results import Results

HERE = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 600
PEERS_GROWTH_SECONDS = 25


class NoFigures(Exception):
    """A run gave none. The text stands in their place in the table."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    known = ", ".join(["all", *PEERS])
    parser.add_argument("peers", nargs="*", metavar="PEER", default=DEFAULT_PEERS, help=known)
    parser.add_argument(
        "--repeat", type=int, default=3, metavar="N", help="runs of each scenario (default: 3)"
    )
    parser.add_argument(
        "--venvs",
        type=Path,
        default=HERE.parent / ".venv-peers",
        metavar="DIR",
        help="where the peers' venvs are kept (default: .venv-peers in the checkout)",
    )
    parser.add_argument(
        "--only", action="append", choices=SCENARIOS, help="run this scenario; may be repeated"
    )
    parser.add_argument(
        "--publish", action="store_true", help="write the table and the chart into docs/"
    )
    arguments = parser.parse_args()
    if arguments.only and arguments.publish:
        parser.error("--publish writes the whole table, so it cannot go with --only.")
    if unknown := set(arguments.peers) - {"all", *PEERS}:
        parser.error(f"there is no peer {min(unknown)!r}. Choose from: {known}.")
    if arguments.repeat < 1:
        parser.error(f"--repeat {arguments.repeat}: give a whole number from 1 up.")
    return arguments


def measure(python: Path, peer: Peer, scenario: str) -> Row:
    """The figures of one run in a fresh process. Raises `NoFigures`."""
    command = [python, HERE / "measure.py", peer.name, scenario]
    seconds = PEERS_GROWTH_SECONDS if scenario == "growth" and peer.is_rival else TIMEOUT_SECONDS
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise NoFigures(f"over {seconds} s") from None
    if process.returncode:
        last_words = process.stderr.strip().splitlines()[-3:]
        print(f"  status {process.returncode}", *last_words, sep="\n  ", file=sys.stderr)
        raise NoFigures("fails")
    return json.loads(process.stdout.splitlines()[-1])


def is_worth_repeating(results: Results, peer: Peer, scenario: str) -> bool:
    """The longest runs are made once, unless they are the figure that Greenroom is judged by."""
    if results.failure(peer, scenario) or scenario == "crowd":
        return False
    if peer.is_rival and scenario == "http":
        rivals = [each for each in results.peers if each.is_rival]
        return peer == max(rivals, key=lambda each: results.figure(each, OVER_HTTP) or 0)
    return not (peer.is_rival and scenario == "growth")


def measure_all(pythons: dict[Peer, Path], scenarios: Iterable[str], repeat: int) -> Results:
    """Run the peers in turn, so that a change in the machine's load reaches them all."""
    results = Results(peers=tuple(pythons), repeat=repeat)
    for lap, scenario, peer in product(range(1, repeat + 1), scenarios, pythons):
        if not peer.takes_part_in(scenario):
            continue
        if lap > 1 and not is_worth_repeating(results, peer, scenario):
            continue
        began = time.monotonic()
        try:
            result = measure(pythons[peer], peer, scenario)
            results.runs.setdefault((peer, scenario), []).append(result)
        except NoFigures as failure:
            result = results.failures[peer, scenario] = str(failure)
        took = time.monotonic() - began
        print(f"[{lap}/{repeat}] {scenario}, {peer.name}, {took:.0f} s: {result}", file=sys.stderr)
    return results


def publish(results: Results) -> None:
    page.publish("compare.py", report.render(results))
    (page.DOCS / "images" / "benchmark.svg").write_text(chart.render(results))


def main() -> int:
    arguments = parse_arguments()
    if find_spec("greenroom") is None:
        sys.exit(f"{sys.executable} lacks Greenroom. Run `pip install .` in the checkout first.")
    pythons = {GREENROOM: Path(sys.executable)}
    for peer in PEERS.values():
        if peer.pins and {peer.name, "all"} & set(arguments.peers):
            try:
                pythons[peer] = venvs.set_up(arguments.venvs.absolute() / peer.name, peer.pins)
            except (OSError, subprocess.CalledProcessError) as error:
                sys.exit(f"Could not set up {peer.name}. Fix this, or leave the peer out: {error}")
    results = measure_all(pythons, arguments.only or SCENARIOS, arguments.repeat)
    print(report.render(results))
    if arguments.publish:
        publish(results)
    return 0 if verdicts.passes(results) else 1


if __name__ == "__main__":
    sys.exit(main())
