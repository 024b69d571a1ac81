"""Which library a command runs a file's async code on."""

import inspect
import sys
from pathlib import Path
from types import ModuleType

import click

from greenroom._cli.loading import split_target

runs_on_option = click.option(
    "--runs-on",
    type=click.Choice(["trio", "asyncio"]),
    help="The library of async tools and hooks that are not marked. "
    "The default is asyncio, unless your files import only trio.",
)


def library_of(target: str) -> str:
    """That of a file which has been run, judged by it and the modules beside it that it loaded.

    Code that imports neither may still use an asyncio driver, whereas trio's users import trio.
    """
    folder = Path(split_target(target)[0]).resolve().parent
    modules = [module for module in list(sys.modules.values()) if _is_in(folder, module)]
    imported = {_package_of(value) for module in modules for value in vars(module).values()}
    return "trio" if "trio" in imported and "asyncio" not in imported else "asyncio"


def _is_in(folder: Path, module: object) -> bool:
    """A virtual environment may be in the folder too, but its packages are deeper down."""
    if type(module) is not ModuleType or not (file := vars(module).get("__file__")):
        return False
    return Path(file).parent == folder or Path(file).is_relative_to(folder / _package_of(module))


def _package_of(value: object) -> str:
    if inspect.ismodule(value):
        return value.__name__.partition(".")[0]
    if inspect.isfunction(value) or inspect.isclass(value):
        return str(value.__module__).partition(".")[0]
    return ""
