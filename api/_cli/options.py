"""The options that commands share."""

from collections.abc import Callable
from typing import TypeVar

import click

from greenroom._cli.failures import refusing_bad_values

F = TypeVar("F", bound=Callable[..., object])


def _checked_model(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        from greenroom import Agent

        with refusing_bad_values():
            Agent(name)
    return name


model_option = click.option(
    "--model",
    metavar="NAME",
    callback=_checked_model,
    help="Use this model, such as openai:gpt-5-mini, for every agent and sub-agent.",
)


def runs_on_option(default: str) -> Callable[[F], F]:
    """`--runs-on`, for a command that opens a runtime."""
    return click.option(
        "--runs-on",
        type=click.Choice(["trio", "asyncio"]),
        default=default,
        show_default=True,
        help="The library of async tools and hooks that are not marked.",
    )
