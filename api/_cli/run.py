"""`greenroom run`."""

import sys
from contextlib import redirect_stdout

import click

from greenroom._cli.failures import Failure
from greenroom._cli.libraries import library_of, runs_on_option
from greenroom._cli.loading import load_agent
from greenroom._cli.options import model_option


@click.command(short_help="Run an agent once, or chat with it.")
@click.argument("target", metavar="FILE.py[:AGENT]")
@click.argument("prompt", required=False)
@click.option("--store", metavar="URL", help="Keep the conversation, as in sqlite:///chat.db.")
@click.option("--session", metavar="ID", help="Start or continue this conversation in the store.")
@model_option
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    help="Cancel a run that takes longer, waits for approval included.",
)
@runs_on_option
def run(
    target: str,
    prompt: str | None,
    store: str | None,
    session: str | None,
    model: str | None,
    timeout: float | None,
    runs_on: str | None,
) -> None:
    """Run the agent in the variable AGENT of FILE.py on PROMPT, or chat with it.

    That may be a workflow, and so may a JSON, YAML or TOML file.

    The answer streams to stdout. Tool calls, their results and requests for approval go to
    stderr. Ctrl-C cancels the run.
    """
    if session is not None and store is None:
        raise Failure("--session needs a store to keep it in. Add --store sqlite:///chat.db.")
    if prompt is not None and not prompt.strip():
        raise Failure("The prompt is empty. Write one, or leave it out to chat.")

    import trio

    from greenroom._cli.chat.conversation import Settings, converse
    from greenroom.effects._bridge.entries import bridged

    # What the user's code prints is no part of the answer.
    with redirect_stdout(sys.stderr):
        agent = load_agent(target)
        settings = Settings(store=store, session=session, model=model, timeout=timeout)
        if (runs_on or library_of(target)) == "trio":
            sys.exit(trio.run(converse, agent, prompt, settings))
        import asyncio

        sys.exit(asyncio.run(bridged(converse)(agent, prompt, settings)))
