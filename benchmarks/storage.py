"""Measure what stored sessions cost, on SQLite with full sync and through the public API.

    python benchmarks/storage.py [growth] [dormant] [reaction] [inspector]

`dormant` needs 5 GB in the temporary folder for a minute or two. Every model is scripted.
The exit status is 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import trio
from stored import dormant, growth, inspector, reaction

PARTS = {
    "growth": growth.measure,
    "dormant": dormant.measure,
    "reaction": reaction.measure,
    "inspector": inspector.measure,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    names = parser.parse_args().parts or PARTS
    if unknown := set(names) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    verdicts = []
    for name in names:
        with tempfile.TemporaryDirectory(prefix="greenroom-storage-") as folder:
            verdicts.append(trio.run(PARTS[name], Path(folder)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
