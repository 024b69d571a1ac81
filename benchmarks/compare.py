"""Compare Greenroom's own cost with that of other agent frameworks.

    python benchmarks/compare.py               against the trio floor, Agno and AutoGen
    python benchmarks/compare.py all           against every peer
    python benchmarks/compare.py greenroom     alone, with nothing to set up

Run it with a Python that has Greenroom installed. Each peer gets a venv of pinned versions, made
on first use, with uv if it is on PATH and with pip if not. Only that step uses the network.

The workload is the same for all: a scripted model with no latency counts upward by calling an
async `add` tool, and a turn is one model call and its tool call. The harness checks the answers
and the number of calls, and refuses connections. Each scenario runs in a fresh process, the peers
take turns, and the figures are medians. Compare figures only within one run.

    throughput   200 sessions of 10 turns, all at once
    durable      100 sessions of 10 turns, all at once, on the peer's own store
    growth       2,000 turns as sessions of 50 and 2,000 as sessions of 500, one at a time
    cancel       2,000 sessions wait on the model, and are then cancelled
    import       importing what the peer's adapter needs

The report goes to standard output as Markdown, and progress to standard error. The exit status
is 1 if Greenroom misses a target or fails a scenario. To see why a peer fails, run
`benchmarks/measure.py PEER SCENARIO` with the Python of its venv.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

from harness import report, venvs, verdicts
from harness.catalogue import DEFAULT_PEERS, GREENROOM, PEERS, SCENARIOS, Peer, Row
from harness.results import Results

HERE = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 900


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
    arguments = parser.parse_args()
    if unknown := set(arguments.peers) - {"all", *PEERS}:
        parser.error(f"there is no peer {min(unknown)!r}. Choose from: {known}.")
    if arguments.repeat < 1:
        parser.error(f"--repeat {arguments.repeat}: give a whole number from 1 up.")
    return arguments


def measure(python: Path, peer: Peer, scenario: str) -> Row | None:
    """The figures of one run in a fresh process, or None if it failed."""
    command = [python, HERE / "measure.py", peer.name, scenario]
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        print(f"  fails: no result in {TIMEOUT_SECONDS} seconds", file=sys.stderr)
        return None
    if process.returncode:
        last_words = process.stderr.strip().splitlines()[-3:]
        print(f"  fails with status {process.returncode}", *last_words, sep="\n  ", file=sys.stderr)
        return None
    return json.loads(process.stdout.splitlines()[-1])


def measure_all(pythons: dict[Peer, Path], repeat: int) -> Results:
    """Run the peers in turn, so that a change in the machine's load reaches them all."""
    runs: dict[tuple[Peer, str], list[Row | None]] = defaultdict(list)
    for round_number in range(1, repeat + 1):
        for scenario in SCENARIOS:
            for peer, python in pythons.items():
                if None in runs[peer, scenario] or (scenario == "durable" and not peer.store):
                    continue
                print(f"[{round_number}/{repeat}] {scenario}: {peer.name}", file=sys.stderr)
                runs[peer, scenario].append(measure(python, peer, scenario))
    return Results(peers=tuple(pythons), repeat=repeat, runs=dict(runs))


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
    results = measure_all(pythons, arguments.repeat)
    print(report.render(results))
    return 0 if verdicts.passes(results) else 1


if __name__ == "__main__":
    sys.exit(main())
