"""The options that commands share."""

import click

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
