"""The `greenroom` command. It loads the rest of Greenroom only to run a command."""

import signal
import sys

from greenroom._cli.status import Status


def main() -> None:
    """Run the command line, and exit."""
    try:
        from greenroom._cli.commands import commands

        commands(prog_name="greenroom")
    except KeyboardInterrupt:
        sys.exit(Status.INTERRUPTED)
    finally:
        # Python now waits for any thread that a tool started. Ctrl-C ends that wait quietly.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
