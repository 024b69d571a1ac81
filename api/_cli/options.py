"""The options that commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from greenroom._cli.extras import need_extra
from greenroom._cli.failures import refusing_bad_values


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


def listening_options(*, port: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the options to a command, which gets them as `listening`. `port` is its default."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.option("--host", default="127.0.0.1", show_default=True, help="Where to listen.")
        @click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=port,
            show_default=True,
            help="0 takes a free port.",
        )
        @click.option(
            "--token",
            envvar="GREENROOM_TOKEN",
            show_envvar=True,
            help="The bearer token that callers must send. Needed anywhere but on loopback.",
        )
        @click.option(
            "--allow-host",
            "hosts",
            metavar="NAME",
            multiple=True,
            help="Answer to this name too, besides localhost and addresses.",
        )
        @click.option(
            "--allow-origin",
            "origins",
            metavar="URL",
            multiple=True,
            help="Let the pages of this site call, as in https://app.example.com.",
        )
        @functools.wraps(command)
        def with_options(**options: Any) -> None:
            from greenroom._cli.listening import Listening

            need_extra("server", "anyio", "hypercorn", "starlette")
            ours = {name: options.pop(name) for name in Listening.__annotations__}
            command(listening=Listening(**ours), **options)

        return with_options

    return decorate
